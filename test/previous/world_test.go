//go:build linux

package previous

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"

	configv1 "github.com/openshift/api/config/v1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/sandbox/openshift"
	"github.com/winch-operator/winch/test/simhost"
	"github.com/winch-operator/winch/test/tools"
)

// world is a sandbox that starts on the previous release.
type world struct {
	*sandbox.Sandbox
	t     *testing.T
	agent string

	mu sync.Mutex
	// cordons counts, by node, the times that it was closed.
	cordons map[string]int
}

func newWorld(t *testing.T, listed int, args ...string) *world {
	t.Parallel()
	w := &world{t: t, agent: tools.Path(t, sandbox.PreviousVersion+"/simulated-agent"), cordons: map[string]int{}}
	w.Sandbox = sandbox.New(t, sandbox.Options{
		Previous: true, Platform: configv1.VSpherePlatformType, BYOH: listed, OperatorArgs: args,
		Host: func(config *simhost.Config) { runBothAgents(config, w.agent, true) },
	})
	changes, err := w.Client.Watch(t.Context(), &corev1.NodeList{})
	w.must(err)
	go func() {
		closed := map[string]bool{}
		for change := range changes.ResultChan() {
			if node, ok := change.Object.(*corev1.Node); ok {
				w.mu.Lock()
				if node.Spec.Unschedulable && !closed[node.Name] {
					w.cordons[node.Name]++
				}
				w.mu.Unlock()
				closed[node.Name] = node.Spec.Unschedulable
			}
		}
	}()
	return w
}

func (w *world) drains(host *sandbox.Host) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.cordons[host.Instance.NodeName]
}

func (w *world) must(err error) {
	w.t.Helper()
	require.NoError(w.t, err)
}

func (w *world) kubectl(args ...string) string {
	w.t.Helper()
	out, err := w.Kubectl(w.t.Context(), nil, args...)
	w.must(err)
	return out
}

func (w *world) until(what string, holds func() bool) {
	w.t.Helper()
	w.must(w.Await(w.t.Context(), what, func(ctx context.Context) error {
		if holds() {
			return nil
		}
		records, _ := w.Records(ctx)
		return fmt.Errorf("the records are %v", records)
	}))
}

// record has no Object while the host has none.
func (w *world) record(host *sandbox.Host) sandbox.Record {
	records, err := w.Records(w.t.Context())
	w.must(err)
	for _, record := range records {
		if name := record.GetName(); name == host.Machine || name == "winch-host-"+host.IP() {
			return record
		}
	}
	return sandbox.Record{}
}

func (w *world) await(state, reason string, hosts ...*sandbox.Host) {
	w.t.Helper()
	for _, host := range hosts {
		w.until(fmt.Sprintf("%s to be %s for %s", host.IP(), state, reason), func() bool {
			record := w.record(host)
			return record.State == state && record.Reason == reason
		})
	}
}

// awaitServing waits for the hosts to be up to date by the operator that now runs.
func (w *world) awaitServing(hosts ...*sandbox.Host) {
	w.t.Helper()
	version := w.Release().Version
	for _, host := range hosts {
		w.until(host.IP()+" to serve on "+version, func() bool {
			node := w.node(host)
			return serves(node) && node.Annotations[sandbox.Prefix+"version"] == version && w.record(host).Reason == "UpToDate"
		})
	}
}

func serves(node *corev1.Node) bool {
	return openshift.NodeReady(node) && !node.Spec.Unschedulable &&
		!slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key != "os" })
}

// node is empty while the host has none.
func (w *world) node(host *sandbox.Host) *corev1.Node {
	var node corev1.Node
	w.must(client.IgnoreNotFound(w.Client.Get(w.t.Context(), client.ObjectKey{Name: host.Instance.NodeName}, &node)))
	return &node
}

// annotate changes one of Winch's annotations on a listed host's record, as `oc annotate` spells the change.
func (w *world) annotate(host *sandbox.Host, change string) {
	w.t.Helper()
	w.kubectl("annotate", "-n", sandbox.Namespace, "configmap/winch-host-"+host.IP(), sandbox.Prefix+change)
}

// runPod starts a pod of an app on a host.
func (w *world) runPod(host *sandbox.Host, app string) (name string) {
	w.t.Helper()
	name = app + "-" + host.Instance.NodeName
	w.kubectl("run", name, "--image=app", "--labels=app="+app, fmt.Sprintf(`--overrides={"spec":{"nodeName":%q}}`, host.Instance.NodeName))
	w.until(name+" to run", func() bool { return w.runs(host, name) })
	return name
}

func (w *world) runs(host *sandbox.Host, pod string) bool {
	return slices.Contains(host.Show().Pods, "default/"+pod)
}

// identity is all of a node that a second join would replace.
type identity struct{ node, record, pin, certificate string }

func (w *world) identities(hosts []*sandbox.Host) map[string]identity {
	w.t.Helper()
	found := map[string]identity{}
	for _, host := range hosts {
		record := w.record(host)
		certificate, err := host.ReadFile(`C:\var\lib\kubelet\pki\kubelet-client-current.pem`)
		w.must(err)
		found[host.IP()] = identity{string(w.node(host).UID), string(record.GetUID()), record.GetAnnotations()[sandbox.Prefix+"ssh-host-key"], string(certificate)}
		require.NotEmpty(w.t, found[host.IP()].pin)
	}
	return found
}

func (w *world) secretData(namespace, name string) map[string][]byte {
	var secret corev1.Secret
	w.must(w.Client.Get(w.t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, &secret))
	return secret.Data
}

func without(hosts []*sandbox.Host, some ...*sandbox.Host) []*sandbox.Host {
	return slices.DeleteFunc(slices.Clone(hosts), func(host *sandbox.Host) bool { return slices.Contains(some, host) })
}
