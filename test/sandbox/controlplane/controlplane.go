// Package controlplane runs a real etcd and kube-apiserver on loopback.
package controlplane

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/winch-operator/winch/test/sandbox/pki"
	"github.com/winch-operator/winch/test/sandbox/process"
)

// Config says where a control plane finds its programs and keeps its files.
type Config struct {
	Bin, Dir, AuditLog string
	Ports              *process.Ports
	// ServiceSocket is the Unix socket of an HTTP CONNECT proxy through which the API server reaches Services.
	ServiceSocket string
}

// ControlPlane is one cluster's etcd and API server.
type ControlPlane struct {
	// CA signs the API server's certificate, and those of all its clients.
	CA *pki.Authority

	config                  Config
	address, etcdAt, peerAt netip.AddrPort
	etcd, apiServer         *process.Process
}

const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- level: Metadata
`

const egressPolicy = `apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
- name: cluster
  connection:
    proxyProtocol: HTTPConnect
    transport:
      uds:
        udsName: `

// Start returns once the API server is ready.
func Start(ctx context.Context, config Config) (*ControlPlane, error) {
	c := &ControlPlane{CA: pki.NewAuthority("kube-ca"), config: config}
	if err := errors.Join(config.Ports.Reserve(&c.address, &c.etcdAt, &c.peerAt), c.writeFiles()); err != nil {
		return nil, err
	}
	if err := c.startEtcd(ctx); err != nil {
		c.Close()
		return nil, err
	}
	if err := c.StartAPIServer(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// URL is the API server's.
func (c *ControlPlane) URL() string { return "https://" + c.address.String() }

// Anonymous reaches the API server with no credentials and no rate limit.
func (c *ControlPlane) Anonymous() *rest.Config {
	return &rest.Config{
		Host:            c.URL(),
		TLSClientConfig: rest.TLSClientConfig{CAData: c.CA.PEM()},
		QPS:             -1,
		WarningHandler:  rest.NoWarnings{},
	}
}

// Administrator has all rights, under a name that tells its requests apart in the audit log.
func (c *ControlPlane) Administrator(user string) *rest.Config {
	config, pair := c.Anonymous(), c.CA.Client(user, "system:masters")
	config.CertData, config.KeyData = pair.Certificate, pair.Key
	return config
}

// StartAPIServer starts the API server, on the address and data that it had before, and waits until it is ready.
func (c *ControlPlane) StartAPIServer(ctx context.Context) error {
	if c.apiServer != nil && c.apiServer.Running() {
		return nil
	}
	api, err := discovery.NewDiscoveryClientForConfig(c.Administrator("sandbox:probe"))
	if err != nil {
		return err
	}
	if c.apiServer, err = c.start("kube-apiserver", c.apiServerArgs()); err != nil {
		return err
	}
	err = c.apiServer.Await(ctx, func(ctx context.Context) error {
		return api.RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
	})
	if crashedOnNewGroup(err) && ctx.Err() == nil {
		return c.StartAPIServer(ctx)
	}
	return err
}

// crashedOnNewGroup recognises a race in the API server, which lists a CRD's group for OpenAPI an instant before it
// has the group's spec, and panics if its own poll comes between. A cluster would start it again, and so do we.
func crashedOnNewGroup(err error) bool {
	return err != nil && strings.Contains(err.Error(), "kube-openapi/pkg/cached.(*Atomic[...]).Get")
}

// APIServerPID is that of the process which runs now.
func (c *ControlPlane) APIServerPID() int { return c.apiServer.PID() }

// KillAPIServer ends the API server at once.
func (c *ControlPlane) KillAPIServer() {
	if c.apiServer != nil {
		c.apiServer.Kill()
	}
}

// Close ends both processes. Nothing that they hold is worth a graceful exit.
func (c *ControlPlane) Close() {
	c.KillAPIServer()
	if c.etcd != nil {
		c.etcd.Kill()
	}
	_ = os.RemoveAll(c.path("etcd"))
}

func (c *ControlPlane) startEtcd(ctx context.Context) (err error) {
	client, peer := "http://"+c.etcdAt.String(), "http://"+c.peerAt.String()
	c.etcd, err = c.start("etcd", []string{
		"--data-dir=" + c.path("etcd"),
		"--listen-client-urls=" + client, "--advertise-client-urls=" + client,
		"--listen-peer-urls=" + peer, "--initial-advertise-peer-urls=" + peer, "--initial-cluster=default=" + peer,
		"--unsafe-no-fsync", "--election-timeout=500", "--log-level=error",
	})
	if err != nil {
		return err
	}
	// An API server that finds the port closed backs off for a second.
	return c.etcd.Await(ctx, func(context.Context) error {
		conn, err := net.Dial("tcp", c.etcdAt.String())
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

func (c *ControlPlane) apiServerArgs() []string {
	_, port, _ := net.SplitHostPort(c.address.String())
	return []string{
		"--etcd-servers=http://" + c.etcdAt.String(),
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port=" + port,
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=172.30.0.0/16",
		"--tls-cert-file=" + c.path("serving.crt"), "--tls-private-key-file=" + c.path("serving.key"),
		"--client-ca-file=" + c.path("ca.crt"),
		"--kubelet-client-certificate=" + c.path("kubelet-client.crt"), "--kubelet-client-key=" + c.path("kubelet-client.key"),
		"--kubelet-certificate-authority=" + c.path("ca.crt"), "--kubelet-preferred-address-types=InternalIP",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + c.path("tokens.key"), "--service-account-signing-key-file=" + c.path("tokens.key"),
		"--authorization-mode=Node,RBAC", "--enable-admission-plugins=NodeRestriction,OwnerReferencesPermissionEnforcement", "--allow-privileged",
		"--egress-selector-config-file=" + c.path("egress.yaml"),
		"--audit-policy-file=" + c.path("audit.yaml"), "--audit-log-path=" + c.config.AuditLog, "--audit-log-maxsize=100000",
		// Hundreds of hosts share a few cores with the server, which must not take that for an overload.
		"--enable-priority-and-fairness=false", "--max-requests-inflight=0", "--max-mutating-requests-inflight=0",
	}
}

func (c *ControlPlane) start(program string, args []string) (*process.Process, error) {
	// Collecting garbage less often saves both programs a good part of their start-up time.
	return process.Start(filepath.Join(c.config.Bin, program), args, []string{"GOGC=300"}, c.path(program+".log"))
}

func (c *ControlPlane) writeFiles() error {
	serving := c.CA.Server([]string{"localhost"}, c.address.Addr().AsSlice())
	toKubelets := c.CA.Client("system:kube-apiserver", "system:masters")
	return process.WriteFiles(c.config.Dir, map[string][]byte{
		"ca.crt":             c.CA.PEM(),
		"serving.crt":        serving.Certificate,
		"serving.key":        serving.Key,
		"kubelet-client.crt": toKubelets.Certificate,
		"kubelet-client.key": toKubelets.Key,
		"tokens.key":         pki.NewKeyPEM(),
		"audit.yaml":         []byte(auditPolicy),
		"egress.yaml":        []byte(egressPolicy + "'" + c.config.ServiceSocket + "'\n"),
	})
}

func (c *ControlPlane) path(name string) string { return filepath.Join(c.config.Dir, name) }
