package simnode_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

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
	cniFile           = `C:\k\cni\config\cni.conf`
	podNetwork        = "OVNKubernetesHybridOverlayNetwork"
)

func TestNode(t *testing.T) {
	c := startCluster(t)
	for name, test := range map[string]func(*testing.T, *cluster){
		"registers as its flags and files say":                       registers,
		"goes NotReady when it stops and returns at boot":            survivesPowerCut,
		"stays deleted until its services restart":                   staysDeleted,
		"runs bound pods and finishes deleted ones":                  runsPods,
		"renews its certificates":                                    renews,
		"is Ready once containerd has loaded a CNI file":             loadsItsCNIFile,
		"stays Ready and fails pods with a wrong network or runtime": needsItsNetwork,
		"counts each try of a pod in its Event":                      warnsOfStuckPods,
		"can refuse pods":                                            refusesPods,
		"leaves a pod Running that has lost its network":             losesPodNetwork,
		"outlives its kubelet, whose successor posts a heartbeat":    outlivesKubelet,
		"has an overlay that exits without its Node":                 overlayExits,
		"has services that refuse wrong flags and files":             servicesRefuse,
		"keeps the cloud's taint unless on Azure":                    liftsTaintOnAzure,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, c)
		})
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
	awaitService(t, m, "kube-proxy", simhost.Running)
	after, err := administrator.HNSNetwork(podNetwork)
	require.NoError(t, err)
	assert.NotEqual(t, before.Subnet, after.Subnet)
}

func outlivesKubelet(t *testing.T, c *cluster) {
	m, administrator := c.join(t, "silent")
	heartbeat := func(node *corev1.Node) time.Time { return node.Status.Conditions[0].LastHeartbeatTime.Time }
	first := heartbeat(c.awaitReady(t, m, true))
	require.NoError(t, m.CrashService("kubelet"))
	require.NoError(t, administrator.StartService(t.Context(), "kubelet"))
	second := heartbeat(c.awaitNode(t, m, func(node *corev1.Node) bool { return heartbeat(node).After(first) }))

	stopped := time.Now()
	require.NoError(t, m.CrashService("kubelet"))
	assert.Equal(t, second, heartbeat(c.awaitReady(t, m, false)))
	assert.GreaterOrEqual(t, time.Since(stopped), 3*time.Second)
}

func overlayExits(t *testing.T, c *cluster) {
	m, administrator := c.join(t, "orphan")
	require.NoError(t, c.CoreV1().Nodes().Delete(t.Context(), m.name, metav1.DeleteOptions{}))
	require.NoError(t, m.CrashService("hybrid-overlay-node"))
	require.NoError(t, administrator.StartService(t.Context(), "hybrid-overlay-node"))
	awaitService(t, m, "hybrid-overlay-node", simhost.Stopped)
	assert.Contains(t, string(read(t, m, `C:\var\log\hybrid-overlay\hybrid-overlay.log`)), `nodes "orphan" not found`)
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

func loadsItsCNIFile(t *testing.T, c *cluster) {
	m, administrator := c.join(t, "cni")
	for _, mistake := range []edit{{cniFile, "", ""}, {cniFile, "{", "\ufeff{"}} {
		undo := mistake.apply(t, m)
		c.awaitReady(t, m, false)
		undo()
		c.awaitReady(t, m, true)
	}
	require.NoError(t, administrator.Rename(cniFile, `C:\k\draft`))
	c.awaitReady(t, m, false)
	require.NoError(t, administrator.Rename(`C:\k\draft`, cniFile))
	// The refusal shows that the kubelet has looked at the host since.
	m.Tune(func(k *simhost.Knobs) { k.RefusePods = true })
	c.awaitPod(t, c.bind(t, m), corev1.PodFailed)
	c.awaitReady(t, m, false)

	require.NoError(t, administrator.Rename(cniFile, cniFile+".part"))
	require.NoError(t, administrator.Rename(cniFile+".part", cniFile))
	c.awaitReady(t, m, true)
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
	kubelet, err := administrator.Service("kubelet")
	require.NoError(t, err)
	kubelet.Command = append(kubelet.Command, "--windows-priorityclass=ABOVE_NORMAL")
	require.NoError(t, administrator.PutService(kubelet.ServiceConfig))
	before := m.Show().FailedStarts
	assert.Error(t, restart("kubelet"))
	assert.Equal(t, before+1, m.Show().FailedStarts)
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
