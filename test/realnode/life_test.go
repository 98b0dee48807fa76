package realnode

import (
	"context"
	"crypto/sha256"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/sandbox/openshift"
	"github.com/winch-operator/winch/test/wine"
)

// The cases share one node, because a join is the greater part of their time. Each leaves it serving, but for the last.
func TestRealNode(t *testing.T) {
	shared := joined(t)
	for _, c := range []struct {
		name string
		run  func(world)
	}{
		{"it joined through real certificate requests", checkJoin},
		{"the exporter and kube-proxy take their flags and files", checkCompanions},
		{"node logs are served, also after the client CA changes", checkNodeLogs},
		{"the plugin reads the real programs' logs", checkPluginLogs},
		{"containerd pulls from a registry", checkPull},
		{"a killed kubelet and containerd come back with no operator", checkCrashes},
		{"it boots with no operator", checkBoot},
		{"a deleted Node is registered again", checkDeletedNode},
		{"a new kubelet is installed", checkUpgrade},
		{"the kubelet and the exporter follow the TLS profile", checkTLSProfile},
		{"a new key replaces the old", checkKeyRotation},
		{"with probe pods on, containerd's failure is the host's reason", checkProbe},
		// Its highest eviction thresholds leave a kubelet that refuses every pod.
		{"the kubelet takes every setting that a pool can have", checkPool},
		{"an unlisted host is cleaned", checkRemoval},
	} {
		if !t.Run(c.name, func(t *testing.T) {
			w := world{shared.Sandbox, t}
			w.awaitServing()
			c.run(w)
		}) {
			return
		}
	}
}

func checkJoin(w world) {
	t, node := w.t, w.node()
	assert.Equal(t, "windows", node.Labels[corev1.LabelOSStable])
	assert.Equal(t, "10.0.20348", node.Labels[corev1.LabelWindowsBuild])
	assert.Contains(t, node.Status.NodeInfo.ContainerRuntimeVersion, "containerd://1.7")
	assert.Contains(t, node.Status.Addresses, corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: wine.Address.String()})
	w.awaitNode("only the taint of Windows to be left", func(node *corev1.Node) bool {
		return slices.Equal(node.Spec.Taints, []corev1.Taint{{Key: "os", Value: "Windows", Effect: corev1.TaintEffectNoSchedule}})
	})

	w.await("both certificates", func(ctx context.Context) error {
		var requests certificatesv1.CertificateSigningRequestList
		w.must(w.Client.List(ctx, &requests))
		var issued []string
		for _, request := range requests.Items {
			if len(request.Status.Certificate) > 0 {
				issued = append(issued, request.Spec.SignerName)
			}
		}
		slices.Sort(issued)
		return unless(slices.Equal(issued, []string{certificatesv1.KubeAPIServerClientKubeletSignerName, certificatesv1.KubeletServingSignerName}), "issued: %v", issued)
	})

	w.awaitServices()
	assert.EqualValues(t, 1, w.show().Reboots, "the Containers feature takes one restart")
	w.checkPodNetwork(node)
	assert.DirExists(t, w.Wine.Path(`C:\var\log\containers`), "the kubelet names it with no drive, and must not reach this machine's")

	warnings, err := w.Warnings(t.Context())
	w.must(err)
	assert.Empty(t, warnings)
}

// checkPodNetwork follows the subnet from the Node, through the overlay, HNS and the agent's calls, into the files.
func (w world) checkPodNetwork(node *corev1.Node) {
	subnet := netip.MustParsePrefix(node.Annotations[subnetAnnotation])
	assert.Contains(w.t, w.show().Networks, podNetwork)
	assert.Contains(w.t, w.read(cniFile), `"`+subnet.String()+`"`)
	assert.Contains(w.t, w.read(cniFile), `"`+wine.Address.String()+`"`)
	assert.Contains(w.t, w.read(`C:\k\kube-proxy.conf`), `"`+subnet.Addr().Next().Next().String()+`"`, "the address of the endpoint that HNS made")
}

func checkCrashes(w world) {
	w.withoutOperator()
	for _, program := range []struct{ service, log, started string }{
		{"kubelet", kubeletLog, kubeletStarted}, {"containerd", containerdLog, containerdStarted},
	} {
		w.awaitLogged(program.log, program.started, 1)
		starts := w.logged(program.log, program.started)
		w.must(w.Wine.CrashService(program.service))
		w.awaitLogged(program.log, program.started, starts+1)
		w.askKubelet("/runningpods/") // The kubelet asks containerd for these.
		w.awaitServices()
	}
	w.awaitNode("a Ready Node", openshift.NodeReady)
}

func checkBoot(w world) {
	w.withoutOperator()
	before, logins := w.node(), w.show().SSHConnections
	w.must(w.Wine.Reboot())
	w.awaitReadyAfterBoot(before)
	w.awaitServices()
	w.checkPodNetwork(before)
	assert.Equal(w.t, logins, w.show().SSHConnections)
}

func checkDeletedNode(w world) {
	before := w.node()
	w.must(w.Client.Delete(w.t.Context(), before))
	after := w.awaitNode("a new Ready Node", func(node *corev1.Node) bool { return node.UID != before.UID && openshift.NodeReady(node) })
	w.awaitServing()
	w.awaitServices()
	require.NotEqual(w.t, before.Annotations[subnetAnnotation], after.Annotations[subnetAnnotation])
	w.checkPodNetwork(after)
}

func checkUpgrade(w world) {
	kubelets, runtimes := w.logged(kubeletLog, kubeletStarted), w.logged(containerdLog, containerdStarted)
	before := heartbeat(w.node())
	w.must(w.Upgrade(w.t.Context(), sandbox.Upgrade{Change: []string{"kubelet.exe"}}))
	w.awaitLogged(kubeletLog, kubeletStarted, kubelets+1)
	w.awaitServing()
	assert.True(w.t, heartbeat(w.node()).After(before), "the node was opened on the word of the old kubelet")
	w.awaitServices()
	assert.Equal(w.t, sha256.Sum256(w.PayloadFile(w.Release(), "kubelet.exe")), sha256.Sum256([]byte(w.read(`C:\k\kubelet.exe`))))
	assert.Equal(w.t, "ok", w.askKubelet("/healthz"))
	assert.Equal(w.t, runtimes, w.logged(containerdLog, containerdStarted), "containerd had no reason to restart")
}

func heartbeat(node *corev1.Node) time.Time {
	ready := slices.IndexFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == corev1.NodeReady })
	return node.Status.Conditions[ready].LastHeartbeatTime.Time
}

// checkKeyRotation sees the old key go, which Winch revokes only once sshd has accepted the new one.
func checkKeyRotation(w world) {
	kubelets, next := w.logged(kubeletLog, kubeletStarted), sandbox.NewKey()
	w.must(w.SetKey(w.t.Context(), next))
	w.await("only the new key to be authorized", func(context.Context) error {
		keys := w.read(wine.AuthorizedKeys)
		return unless(strings.Contains(keys, next.Line) && !strings.Contains(keys, w.Key.Line), "the file holds %s", keys)
	})
	w.awaitServing()
	assert.Equal(w.t, kubelets, w.logged(kubeletLog, kubeletStarted))
}

func checkRemoval(w world) {
	t := w.t
	w.must(w.List(t.Context()))
	w.must(w.AwaitReady(t.Context(), 0))
	nodes, err := w.WindowsNodes(t.Context())
	w.must(err)
	assert.Empty(t, nodes)

	shown := w.show()
	for _, name := range nodeServices {
		assert.NotContains(t, shown.Services, name)
	}
	assert.Empty(t, shown.Networks)
	assert.Len(t, shown.AuthorizedKeys, 1)
	for _, file := range shown.Files {
		assert.NotRegexp(t, `^C:\\k\\|^C:\\users\\Administrator\\winch|\.pem$`, file)
	}
}
