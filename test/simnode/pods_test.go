package simnode_test

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winch-operator/winch/test/simhost"
)

func (c *cluster) bind(t *testing.T, m member) string {
	pod, err := c.CoreV1().Pods("default").Create(t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "web-"},
		Spec: corev1.PodSpec{
			NodeName: m.name, OS: &corev1.PodOS{Name: corev1.Windows}, Containers: []corev1.Container{{Name: "web", Image: "web"}},
		},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	return pod.Name
}

func (c *cluster) awaitPod(t *testing.T, name string, phase corev1.PodPhase) (pod *corev1.Pod) {
	t.Helper()
	require.Eventually(t, func() bool {
		var err error
		pod, err = c.CoreV1().Pods("default").Get(t.Context(), name, metav1.GetOptions{})
		return err == nil && pod.Status.Phase == phase
	}, patience, glance)
	return pod
}

func (c *cluster) awaitWarning(t *testing.T, pod string, count int32) (event corev1.Event) {
	t.Helper()
	require.Eventually(t, func() bool {
		events, err := c.CoreV1().Events("default").List(t.Context(), metav1.ListOptions{
			FieldSelector: "reason=FailedCreatePodSandBox,involvedObject.name=" + pod,
		})
		if err == nil && len(events.Items) > 0 {
			event = events.Items[0]
		}
		return event.Count >= count
	}, patience, glance)
	return event
}

func runsPods(t *testing.T, c *cluster) {
	m, administrator := c.join(t, "pods")
	network, err := administrator.HNSNetwork(podNetwork)
	require.NoError(t, err)
	first, second := c.awaitPod(t, c.bind(t, m), corev1.PodRunning), c.awaitPod(t, c.bind(t, m), corev1.PodRunning)
	assert.True(t, network.Subnet.Contains(netip.MustParseAddr(first.Status.PodIP)))
	assert.NotEqual(t, first.Status.PodIP, second.Status.PodIP)

	pods := c.CoreV1().Pods("default")
	require.NoError(t, pods.Delete(t.Context(), first.Name, metav1.DeleteOptions{}))
	require.NoError(t, pods.Delete(t.Context(), second.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64)}))
	require.Eventually(t, func() bool {
		_, err := pods.Get(t.Context(), first.Name, metav1.GetOptions{})
		return apierrors.IsNotFound(err) && len(m.Show().Pods) == 0
	}, patience, glance)
	require.NoError(t, m.CrashService("containerd"))
	assert.ErrorIs(t, administrator.Remove(`C:\k\containerd\containerd-shim-runhcs-v1.exe`), simhost.ErrInUse)
}

func needsItsNetwork(t *testing.T, c *cluster) {
	m, administrator := c.join(t, "network")
	for words, mistake := range map[string]edit{
		"the cni subnet":        {cniFile, "10.132.", "10.133."},
		"apiVersion 2":          {cniFile, `"apiVersion": 2`, `"apiVersion": 1`},
		"is translated":         {cniFile, "172.30.", "172.31."},
		"no encapsulated route": {cniFile, `"needEncap": true`, `"needEncap": false`},
		"provider address":      {cniFile, `"127.`, `"10.`},
		"netplugin failed":      {`C:\k\cni\host-local.exe`, "MZ", "mz"},
		"failed to start shim":  {`C:\k\containerd\containerd-shim-runhcs-v1.exe`, "", "damaged"},
		"io.containerd.runc.v2": {
			`C:\k\containerd\containerd_conf.toml`, "cni = ",
			"containerd.runtimes.runhcs-wcow-process.runtime_type = 'io.containerd.runc.v2'\ncni = ",
		},
	} {
		undo := mistake.apply(t, m)
		require.NoError(t, m.CrashService("containerd"))
		require.NoError(t, administrator.StartService(t.Context(), "containerd"))
		pod := c.bind(t, m)
		assert.Contains(t, c.awaitWarning(t, pod, 1).Message, words)
		c.awaitReady(t, m, true)
		assert.Empty(t, c.awaitPod(t, pod, corev1.PodPending).Status.PodIP)
		undo()
	}
	assert.Equal(t, 8, m.Show().FailedPods)
}

func warnsOfStuckPods(t *testing.T, c *cluster) {
	m, _ := c.join(t, "unpullable")
	m.Tune(func(k *simhost.Knobs) { k.SandboxImageUnpullable = true })
	pod := c.bind(t, m)
	assert.Contains(t, c.awaitWarning(t, pod, 2).Message, "failed to get sandbox image")
	assert.Equal(t, 1, m.Show().FailedPods)
	m.Tune(func(k *simhost.Knobs) { k.SandboxImageUnpullable = false })
	c.awaitPod(t, pod, corev1.PodRunning)
}

func refusesPods(t *testing.T, c *cluster) {
	m, _ := c.join(t, "full")
	m.Tune(func(k *simhost.Knobs) { k.RefusePods = true })
	assert.Equal(t, "OutOfpods", c.awaitPod(t, c.bind(t, m), corev1.PodFailed).Status.Reason)
}

func losesPodNetwork(t *testing.T, c *cluster) {
	m, administrator := c.join(t, "remade")
	pod := c.awaitPod(t, c.bind(t, m), corev1.PodRunning).Name
	require.NoError(t, administrator.DeleteHNSNetwork(podNetwork))
	assert.Equal(t, []string{"default/" + pod}, m.Show().PodsWithoutNetwork)
	c.awaitPod(t, pod, corev1.PodRunning)

	m.Reboot()
	awaitHost(t, m, func() bool { return len(m.Show().Pods) == 1 })
	assert.Empty(t, m.Show().PodsWithoutNetwork)
}
