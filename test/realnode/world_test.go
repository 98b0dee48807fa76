package realnode

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/sandbox/openshift"
	"github.com/winch-operator/winch/test/wine"
)

func TestMain(m *testing.M) { wine.Isolated(m) }

const (
	kubeletLog, kubeletStarted       = `C:\var\log\kubelet\kubelet.log`, `"Started kubelet"`
	containerdLog, containerdStarted = `C:\var\log\containerd\containerd.log`, "containerd successfully booted"
	cniFile                          = `C:\k\cni\config\cni.conf`
	subnetAnnotation                 = "k8s.ovn.org/hybrid-overlay-node-subnet"
	podNetwork                       = "OVNKubernetesHybridOverlayNetwork"
)

var nodeServices = []string{"winch-agent", "containerd", "kubelet", "hybrid-overlay-node", "kube-proxy", "windows_exporter", "csi-proxy"}

// world is a sandbox with the Wine host, as one test sees it.
type world struct {
	*sandbox.Sandbox
	t testing.TB
}

// joined gives a world whose Wine host is a Ready node.
func joined(t testing.TB) world {
	w := world{sandbox.New(t, sandbox.Options{Wine: true}), t}
	w.must(w.ListWine(t.Context()))
	w.awaitServing()
	return w
}

func (w world) must(err error) {
	w.t.Helper()
	require.NoError(w.t, err)
}

func (w world) await(what string, check func(context.Context) error) {
	w.t.Helper()
	w.must(w.Await(w.t.Context(), what, check))
}

func unless(holds bool, format string, args ...any) error {
	if holds {
		return nil
	}
	return fmt.Errorf(format, args...)
}

func (w world) node() *corev1.Node {
	w.t.Helper()
	return w.awaitNode("the Node", func(*corev1.Node) bool { return true })
}

func (w world) awaitNode(what string, wanted func(*corev1.Node) bool) (node *corev1.Node) {
	w.t.Helper()
	w.await(what, func(ctx context.Context) error {
		node = &corev1.Node{}
		if err := w.Client.Get(ctx, client.ObjectKey{Name: wine.ComputerName}, node); err != nil {
			return err
		}
		return unless(wanted(node), "its spec is %+v, and its conditions are %+v", node.Spec, node.Status.Conditions)
	})
	return node
}

// awaitServing waits until Winch calls the host Ready, and the kubelet agrees.
func (w world) awaitServing() {
	w.t.Helper()
	w.must(w.AwaitReady(w.t.Context(), 1))
	w.awaitNode("an open Node", func(node *corev1.Node) bool { return openshift.NodeReady(node) && !node.Spec.Unschedulable })
}

// awaitReadyAfterBoot goes by the boot ID, since nothing here marks the Node of a silent kubelet NotReady.
func (w world) awaitReadyAfterBoot(before *corev1.Node) {
	w.t.Helper()
	w.awaitNode("the kubelet to report Ready in a new boot", func(node *corev1.Node) bool {
		return node.Status.NodeInfo.BootID != before.Status.NodeInfo.BootID && openshift.NodeReady(node)
	})
}

func (w world) show() wine.Snapshot {
	w.t.Helper()
	shown, err := w.Wine.Show()
	w.must(err)
	return shown
}

func (w world) awaitServices() {
	w.t.Helper()
	w.await("all services to run", func(context.Context) error {
		states := w.show().Services
		for _, name := range nodeServices {
			if states[name] != "Running" {
				return fmt.Errorf("%s is %q", name, states[name])
			}
		}
		return nil
	})
}

// read gives nothing for an absent file.
func (w world) read(path string) string {
	content, _ := w.Wine.ReadFile(path)
	return string(content)
}

func (w world) logged(log, text string) int { return strings.Count(w.read(log), text) }

func (w world) awaitLogged(log, text string, times int) {
	w.t.Helper()
	w.await(text+" in "+log, func(context.Context) error {
		found := w.logged(log, text)
		return unless(found >= times, "it is there %d times, not %d", found, times)
	})
}

// askKubelet goes through the API server, which checks the kubelet's serving certificate.
func (w world) askKubelet(path string) (answer string) {
	w.t.Helper()
	w.await("the kubelet to answer "+path, func(ctx context.Context) (err error) {
		answer, err = w.Kubectl(ctx, nil, "get", "--raw", "/api/v1/nodes/"+wine.ComputerName+"/proxy"+path)
		return err
	})
	return answer
}

// withoutOperator stops it until the test ends.
func (w world) withoutOperator() {
	w.Operator.Stop()
	w.t.Cleanup(func() { w.must(w.Operator.Start(context.Background())) })
}
