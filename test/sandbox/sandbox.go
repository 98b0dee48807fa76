// Package sandbox runs Winch in a local cluster: a real etcd, API server and operator process, with simulated
// OpenShift controllers and Windows hosts. It stays on loopback, and any number can run side by side.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/test/sandbox/controlplane"
	"github.com/winch-operator/winch/test/sandbox/openshift"
	"github.com/winch-operator/winch/test/sandbox/pki"
	"github.com/winch-operator/winch/test/sandbox/process"
	"github.com/winch-operator/winch/test/sandbox/resolver"
	"github.com/winch-operator/winch/test/wine"
)

const (
	// Namespace is the operator's.
	Namespace = openshift.OperatorNamespace
	// MachineNamespace holds Machines and MachineSets.
	MachineNamespace = openshift.MachineAPINamespace
	// OperatorUser is the operator's name in the audit log.
	OperatorUser = "system:serviceaccount:" + Namespace + ":winch"

	// patience bounds each wait. It is meant for a machine under heavy load, not as a target.
	patience = 3 * time.Minute
)

// Sandbox is one running cluster.
type Sandbox struct {
	// Cluster also writes a valid MachineSet for the platform.
	openshift.Cluster
	Dir string
	// Client and Config are the cluster administrator's. The client has no cache.
	Client client.WithWatch
	Config *rest.Config
	// Key is the one that the sandbox started with.
	Key Key
	// BYOH holds the hosts of Options.BYOH.
	BYOH []*Host
	// Wine is the host of Options.Wine.
	Wine *wine.Host
	// Operator is the first replica.
	Operator     *Operator
	DNS          *resolver.Resolver
	ControlPlane *controlplane.ControlPlane
	ServiceCA    *pki.Authority

	options Options
	ports   process.Ports
	sshAt   netip.AddrPort
	cloud   *cloud
	// master is the control-plane Node's instance.
	master        openshift.Instance
	masterKubelet *httptest.Server
	agent         []byte
	closers       []func()
	closed        sync.Once
	mu            sync.Mutex
	replicas      []*Operator
	// realPrograms are the payload's files that the Wine host runs, by name.
	realPrograms map[string][]byte
	// rollout is held while the release changes. The last of releases is the current one.
	rollout  sync.Mutex
	releases []Release
	upgrades int
}

// Start returns once the webhooks answer and, if there is a key, the user data exists.
// The context bounds only the start: the sandbox runs until Close.
func Start(ctx context.Context, options Options) (*Sandbox, error) {
	if err := options.complete(); err != nil {
		return nil, err
	}
	// The hosts live in this process, and turn every byte that they are sent into garbage.
	debug.SetGCPercent(200)
	dir, err := filepath.Abs(options.Dir)
	if err != nil {
		return nil, err
	}
	s := &Sandbox{Dir: dir, Key: NewKey(), ServiceCA: pki.NewAuthority("service-ca"), options: options, releases: []Release{{}}}
	if options.Previous {
		s.releases[0].Version = PreviousVersion
	}
	for _, step := range []func(context.Context) error{
		s.checkBin, s.prepareWine, s.prepareDir, s.startControlPlane, s.installOpenShift, s.startSimulation, s.startRealControllers,
		s.addLinuxNodes, s.startMasterKubelet, s.addBYOHHosts, s.addWineHost,
		s.imitateUpstream, s.Install, s.createKeySecret, s.startOperator, s.awaitUserData,
	} {
		stepCtx, cancel := context.WithTimeout(ctx, patience)
		err := step(stepCtx)
		cancel()
		if err != nil {
			s.Close()
			return nil, err
		}
	}
	return s, nil
}

// Close ends everything that the sandbox started. The logs stay.
func (s *Sandbox) Close() {
	s.closed.Do(func() {
		for _, replica := range s.Replicas() {
			replica.Kill()
		}
		for _, closer := range slices.Backward(s.closers) {
			closer()
		}
		s.ports.Close()
	})
}

// Path is that of a file in the sandbox's directory.
func (s *Sandbox) Path(name string) string { return filepath.Join(s.Dir, name) }

func (s *Sandbox) onClose(closer func()) { s.closers = append(s.closers, closer) }

func (s *Sandbox) bin(name string) string { return filepath.Join(s.options.Bin, name) }

// binFiles are all that a sandbox needs from `make build`.
var binFiles = []string{"etcd", "kube-apiserver", "kubectl", "crds.yaml", "manifests.yaml", "winch", agentFile}

func (s *Sandbox) checkBin(context.Context) (err error) {
	for _, name := range binFiles {
		if _, err := os.Stat(s.bin(name)); err != nil {
			return fmt.Errorf("%w: run `make build`, and keep the files of bin/ together", err)
		}
	}
	s.agent, err = os.ReadFile(s.bin(agentFile))
	return err
}

// prepareDir clears what an earlier sandbox left in the directory, and nothing else.
func (s *Sandbox) prepareDir(context.Context) error {
	err := os.MkdirAll(s.Dir, 0o700)
	for _, name := range []string{"operator.log", "operator.pid", "audit.log", internalsDir} {
		err = errors.Join(err, os.RemoveAll(s.Path(name)))
	}
	s.onClose(func() { _ = os.RemoveAll(s.Path(releaseDir)) })
	return errors.Join(err, s.writeFile("key", s.Key.PEM))
}

// writeFile never shows a reader half a file.
func (s *Sandbox) writeFile(name string, content []byte) error {
	if err := os.WriteFile(s.Path(name+".new"), content, 0o600); err != nil {
		return err
	}
	return os.Rename(s.Path(name+".new"), s.Path(name))
}
