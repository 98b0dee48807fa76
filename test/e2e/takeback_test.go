package e2e

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/sandbox/pki"
	"github.com/winch-operator/winch/test/simhost"
)

// Each step starts and ends with a settled fleet, and so also runs alone.
func TestNothingIsFinalBeforeTheFirstDestructiveStep(t *testing.T) {
	w := newWorld(t, sandbox.Options{BYOH: 2})
	hosts := w.joinFleet(1)
	machine, host, other := hosts[0], hosts[1], hosts[2]
	held := func(pod *corev1.Pod) { pod.Finalizers = []string{"e2e.test/hold"} }
	letGo := func(w world, pod *corev1.Pod) {
		w.kubectl("patch", "pod", pod.Name, "--type=merge", "-p", `{"metadata":{"finalizers":null}}`)
	}

	w.step("entries that are put back are not cleaned, whether they were draining or queued", func(w world) {
		pods, release := w.pinPods("kept", w.BYOH...)
		seen := w.witness()
		w.must(w.List(w.t.Context()))
		w.awaitShowing(1, "DrainBlocked")
		w.awaitShowing(1, "WaitingForSlot")

		w.must(w.List(w.t.Context(), w.BYOH...))
		w.awaitSettled(3)
		release()
		require.True(w.t, w.podRuns(pods[0]) && w.podRuns(pods[1]))
		require.Empty(w.t, slices.Concat(seen.stopped(host), seen.stopped(other)))
		seen.requireInPlace()
	})

	w.step("a pod that outlasts its grace period is named, and does not keep a maintenance from ending", func(w world) {
		pod := w.startPod(host, "stuck", held, func(pod *corev1.Pod) { pod.Spec.TerminationGracePeriodSeconds = new(int64) })
		w.annotate(host, "maintenance=")
		require.Regexp(w.t, "default/"+pod.Name+".*e2e.test/hold", w.awaitHost(host, "Configuring", "DrainBlocked").Message)
		w.annotate(host, "maintenance-")
		w.awaitSettled(3)
		letGo(w, pod)
	})

	w.step("a pod that is bound during the drain is evicted before the restart", func(w world) {
		slow, seen := w.startPod(host, "slow", held), w.witness()
		w.annotate(host, "reboot-required=")
		w.until("the eviction", func() bool { return !w.podRuns(slow) })
		late := w.bindPod(host, "late")
		letGo(w, slow)
		w.awaitRestarted(seen, host)

		evictions := seen.evictions()
		at := slices.IndexFunc(evictions, func(r sandbox.Request) bool { return r.Object.Name == late.Name })
		require.GreaterOrEqual(w.t, at, 0)
		require.True(w.t, evictions[at].Received.Before(seen.journal(host, simhost.RebootOrdered)[0].Time))
	})

	w.step("another's cordon uses the budget up, and a host that is queued still gets live changes", func(w world) {
		seen, ca := w.witness(), pki.NewAuthority("queued").PEM()
		pod := w.startPod(host, "web")
		w.kubectl("cordon", other.Instance.NodeName)
		w.annotate(host, "maintenance=")
		w.awaitMessage(host, "Held up by "+other.Instance.NodeName)
		w.setKubeletCA(slices.Concat(w.CA, ca))
		w.awaitKubeletCA(slices.Concat(w.CA, ca), hosts...)
		require.Equal(w.t, "Ready", w.record(host).State)
		require.True(w.t, w.podRuns(pod))
		seen.requireSpared(host)

		w.annotate(host, "maintenance-")
		w.awaitHost(host, "Ready", "UpToDate")
		w.kubectl("uncordon", other.Instance.NodeName)
		w.awaitSettled(3)
	})

	w.step("a repaired Node is proved, has people's labels and taints again, and keeps no pod that lost its network", func(w world) {
		name, pod := host.Instance.NodeName, w.startPod(host, "cut-off")
		w.kubectl("label", "node", name, "tier=web")
		w.kubectl("taint", "node", name, "tier=web:PreferNoSchedule")
		w.kubectl("label", "node", name, "node-role.kubernetes.io/worker-")
		w.until("the record to follow", func() bool {
			return !strings.Contains(w.record(host).GetAnnotations()[sandbox.Prefix+"memory"], "node-role")
		})
		seen := w.witness()
		w.kubectl("delete", "node", name)
		w.until("a new Node", func() bool { return w.node(host) != nil && w.node(host).Annotations[sandbox.Prefix+"state"] == "Ready" })

		node := w.node(host)
		require.Equal(w.t, "web", node.Labels["tier"])
		require.NotContains(w.t, node.Labels, "node-role.kubernetes.io/worker")
		require.Contains(w.t, node.Spec.Taints, corev1.Taint{Key: "tier", Value: "web", Effect: corev1.TaintEffectPreferNoSchedule})
		require.False(w.t, w.podRuns(pod))
		require.NotEmpty(w.t, seen.journal(host, simhost.PodStarted), "the probe")
		w.kubectl("taint", "node", name, "tier-")
		w.awaitSettled(3)
	})

	w.step("a dead host whose address a Machine has by now is not cleaned there, even on request", func(w world) {
		seen, dead := w.witness(), w.record(other)
		other.Off()
		w.Operator.Stop()
		w.kubectl("patch", "configmap", dead.GetName(), "-n", sandbox.Namespace, "-p", `{"data":{"address":"`+machine.IP()+`"}}`)
		w.must(w.List(w.t.Context(), host))
		w.must(w.Operator.Start(w.t.Context()))
		offered := regexp.MustCompile(`SHA256:[^,]+`).FindString(w.awaitEntry(other.IP(), "HostKeyMismatch").Message)
		w.kubectl("annotate", "configmap", dead.GetName(), "-n", sandbox.Namespace, sandbox.Prefix+"trust-host-key="+offered)
		require.Contains(w.t, w.awaitEntry(other.IP(), "NodeNameTaken").Message, "not cleaned")
		seen.requireSpared(machine)

		w.winch("forget " + other.IP())
		w.awaitSettled(2)
		w.must(other.Reimage())
		w.must(other.On())
		w.must(w.List(w.t.Context(), w.BYOH...))
		w.awaitSettled(3)
	})
	w.requireNoErrorLogged()
}
