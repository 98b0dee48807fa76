package simnode_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winch-operator/winch/test/simhost"
)

const (
	clientCertificate = `C:\var\lib\kubelet\pki\kubelet-client-current.pem`
	serverCertificate = `C:\var\lib\kubelet\pki\kubelet-server-current.pem`
	podNetwork        = "OVNKubernetesHybridOverlayNetwork"
)

func TestNode(t *testing.T) {
	c := startCluster(t)
	for name, test := range map[string]func(*testing.T, *cluster){
		"registers as its flags and files say":            registers,
		"goes NotReady when it stops and returns at boot": survivesPowerCut,
		"stays deleted until its services restart":        staysDeleted,
		"runs bound pods and finishes deleted ones":       runsPods,
		"renews its certificates":                         renews,
		"is not Ready with a wrong CNI file or binary":    needsItsNetwork,
		"has services that refuse wrong flags and files":  servicesRefuse,
		"keeps the cloud's taint unless on Azure":         liftsTaintOnAzure,
	} {
		t.Run(name, func(t *testing.T) { test(t, c) })
	}
}

func registers(t *testing.T, c *cluster) {
	m, _ := c.join(t, "plain")
	node := c.awaitNode(t, m, func(node *corev1.Node) bool {
		return node.Annotations["k8s.ovn.org/hybrid-overlay-distributed-router-gateway-mac"] != ""
	})
	assert.Equal(t, "Windows", node.Labels["node.openshift.io/os_id"])
	assert.Equal(t, "windows", node.Labels[corev1.LabelOSStable])
	assert.Contains(t, node.Spec.Taints, corev1.Taint{Key: "os", Value: "Windows", Effect: corev1.TaintEffectNoSchedule})
	assert.Contains(t, node.Status.Addresses, corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: m.Address().Addr().String()})
	assert.Equal(t, "v1.34.1", node.Status.NodeInfo.KubeletVersion)
	assert.Equal(t, []string{`C:\k\wicd-kubeconfig`}, m.Exposed(c.daemonToken))
	assert.Empty(t, m.Journal(simhost.ServiceFailed))
}

func survivesPowerCut(t *testing.T, c *cluster) {
	m, _ := c.join(t, "power")
	certificate := read(t, m, clientCertificate)
	m.Off()
	c.awaitReady(t, m, false)
	require.NoError(t, m.On())
	c.awaitReady(t, m, true)
	assert.Equal(t, certificate, read(t, m, clientCertificate))
	require.NoError(t, m.CrashService("containerd"))
	c.awaitReady(t, m, false)
}

func staysDeleted(t *testing.T, c *cluster) {
	m, administrator := c.join(t, "deleted")
	before, err := administrator.HNSNetwork(podNetwork)
	require.NoError(t, err)
	require.NoError(t, c.CoreV1().Nodes().Delete(t.Context(), m.name, metav1.DeleteOptions{}))
	awaitService(t, m, "kube-proxy", simhost.Stopped)
	_, err = c.CoreV1().Nodes().Get(t.Context(), m.name, metav1.GetOptions{})
	require.True(t, apierrors.IsNotFound(err))

	require.NoError(t, m.CrashService("kubelet"))
	require.NoError(t, administrator.StartService(t.Context(), "kubelet"))
	c.awaitNode(t, m, func(node *corev1.Node) bool { return node.Annotations["k8s.ovn.org/hybrid-overlay-node-subnet"] != "" })
	assert.NotContains(t, m.Show().Networks, podNetwork)

	require.NoError(t, m.CrashService("hybrid-overlay-node"))
	require.NoError(t, administrator.StartService(t.Context(), "windows-instance-config-daemon"))
	c.awaitReady(t, m, true)
	after, err := administrator.HNSNetwork(podNetwork)
	require.NoError(t, err)
	assert.NotEqual(t, before.Subnet, after.Subnet)
}

func runsPods(t *testing.T, c *cluster) {
	m, administrator := c.join(t, "pods")
	pods := c.CoreV1().Pods("default")
	_, err := pods.Create(t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "web"},
		Spec:       corev1.PodSpec{NodeName: m.name, Containers: []corev1.Container{{Name: "web", Image: "web"}}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	require.Eventually(t, func() bool {
		pod, err := pods.Get(t.Context(), "web", metav1.GetOptions{})
		return err == nil && pod.Status.Phase == corev1.PodRunning
	}, patience, glance)

	require.NoError(t, pods.Delete(t.Context(), "web", metav1.DeleteOptions{}))
	require.Eventually(t, func() bool {
		_, err := pods.Get(t.Context(), "web", metav1.GetOptions{})
		return apierrors.IsNotFound(err)
	}, patience, glance)
	require.NoError(t, m.CrashService("containerd"))
	assert.ErrorIs(t, administrator.Remove(`C:\k\containerd\containerd-shim-runhcs-v1.exe`), simhost.ErrInUse)
}

func renews(t *testing.T, c *cluster) {
	m, _ := c.join(t, "renewal")
	awaitHost(t, m, func() bool { return slices.Contains(m.Show().Files, serverCertificate) })
	before := map[string][]byte{}
	for _, path := range []string{clientCertificate, serverCertificate, `C:\k\cni\config\ovnkube-client-current.pem`} {
		before[path] = read(t, m, path)
	}
	m.RenewCertificates()
	for path, old := range before {
		awaitHost(t, m, func() bool { return !bytes.Equal(old, read(t, m, path)) })
	}
}

// edit is one mistake in a file. With no old text it replaces the whole file.
type edit struct{ path, old, new string }

func (e edit) apply(t *testing.T, m member) (undo func()) {
	original, changed := read(t, m, e.path), e.new
	if e.old != "" {
		require.Contains(t, string(original), e.old)
		changed = strings.Replace(string(original), e.old, e.new, 1)
	}
	require.NoError(t, m.WriteFile(e.path, []byte(changed)))
	return func() { require.NoError(t, m.WriteFile(e.path, original)) }
}

func needsItsNetwork(t *testing.T, c *cluster) {
	const cni = `C:\k\cni\config\cni.conf`
	m, _ := c.join(t, "network")
	for _, mistake := range []edit{
		{cni, "", ""},
		{cni, "{", "\ufeff{"},
		{cni, "10.132.", "10.133."},
		{cni, `"apiVersion": 2`, `"apiVersion": 1`},
		{cni, "172.30.", "172.31."},
		{cni, `"needEncap": true`, `"needEncap": false`},
		{cni, `"127.`, `"10.`},
		{`C:\k\cni\host-local.exe`, "MZ", "mz"},
		{`C:\k\containerd\containerd-shim-runhcs-v1.exe`, "", "damaged"},
	} {
		t.Run(mistake.path, func(t *testing.T) {
			undo := mistake.apply(t, m)
			c.awaitReady(t, m, false)
			undo()
			c.awaitReady(t, m, true)
		})
	}
}

func servicesRefuse(t *testing.T, c *cluster) {
	m, administrator := c.join(t, "mistakes")
	restart := func(service string) error {
		require.NoError(t, m.CrashService(service))
		return administrator.StartService(t.Context(), service)
	}
	for service, mistakes := range map[string][]edit{
		"containerd": {{`C:\k\containerd\containerd_conf.toml`, "version = 2", "version = two"}},
		"kubelet": {
			{`C:\k\kubelet.conf`, `"resolvConf": "",`, ""},
			{`C:\k\kubelet.conf`, `"cgroupsPerQOS": false,`, ""},
			{`C:\k\kubelet.conf`, "containerd-containerd", "docker"},
			{`C:\k\kubelet-ca.crt`, "", ""},
			{`C:\k\kubelet.exe`, "MZ", "mz"},
		},
		"hybrid-overlay-node": {{`C:\k\bootstrap-ca.crt`, "", ""}, {`C:\k\kubeconfig`, "https://", "http://"}},
		"kube-proxy": {
			{`C:\k\kube-proxy.conf`, "sourceVip: 10.", "sourceVip: 11."},
			{`C:\k\kube-proxy.conf`, "/24", "/14"},
			{`C:\k\kube-proxy.conf`, "kernelspace", "iptables"},
		},
		"windows_exporter": {{`C:\k\tls\certs\tls.key`, "", ""}},
		"csi-proxy":        nil,
	} {
		for _, mistake := range mistakes {
			undo := mistake.apply(t, m)
			assert.Error(t, restart(service), mistake)
			undo()
		}
		right, err := administrator.Service(service)
		require.NoError(t, err)
		wrong := right.ServiceConfig
		wrong.Command = append(slices.Clone(wrong.Command), "--no-such-flag")
		require.NoError(t, administrator.PutService(wrong))
		assert.Error(t, restart(service), service)
		require.NoError(t, administrator.PutService(right.ServiceConfig))
		require.NoError(t, restart(service))
	}
	assert.Contains(t, string(read(t, m, `C:\var\log\kubelet\kubelet.log`)), "resolvConf must be present and empty")
}

func liftsTaintOnAzure(t *testing.T, c *cluster) {
	uninitialized := func(node *corev1.Node) bool {
		return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return strings.HasSuffix(taint.Key, "/uninitialized") })
	}
	assert.True(t, uninitialized(c.awaitReady(t, c.install(t, "aws", "AWS"), true)))
	c.awaitNode(t, c.install(t, "azure", "Azure"), func(node *corev1.Node) bool { return !uninitialized(node) })
}

func read(t *testing.T, m member, path string) []byte {
	data, err := m.ReadFile(path)
	require.NoError(t, err)
	return data
}

func BenchmarkJoinOfAHundredNodes(b *testing.B) {
	c := startCluster(b)
	for round := 0; b.Loop(); round++ {
		var members []member
		for i := range 100 {
			members = append(members, c.install(b, fmt.Sprintf("node-%d-%d", round, i), "None"))
		}
		for _, m := range members {
			c.awaitReady(b, m, true)
		}
	}
}
