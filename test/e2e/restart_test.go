package e2e

import (
	"maps"
	"regexp"
	"strings"
	"testing"

	configv1 "github.com/openshift/api/config/v1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/sandbox/openshift"
	"github.com/winch-operator/winch/test/simhost"
)

func TestRestartsAreDrainedUnderTheBudget(t *testing.T) {
	w := newWorld(t, sandbox.Options{Platform: configv1.AzurePlatformType, BYOH: 1})
	hosts := w.joinFleet(1)
	machine, listed := hosts[0], hosts[1]

	w.step("a request on the Node and one on the record each give one restart, in turn", func(w world) {
		seen := w.witness()
		w.kubectl("annotate", "node", machine.Instance.NodeName, sandbox.Prefix+"reboot-required=")
		w.annotate(listed, "reboot-required=")
		w.awaitRestarted(seen, hosts...)
		seen.requireRolled(1, hosts...)
	})

	w.step("a drain evicts unmanaged pods and those with emptyDir, and leaves a DaemonSet's", func(w world) {
		unmanaged := w.startPod(listed, "unmanaged")
		scratch := w.startPod(listed, "scratch", ownedBy("ReplicaSet"), func(pod *corev1.Pod) {
			pod.Spec.Volumes = []corev1.Volume{{Name: "scratch", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
		})
		daemon, elsewhere := w.startPod(listed, "daemon", ownedBy("DaemonSet")), w.startPod(machine, "elsewhere")
		seen := w.witness()
		w.annotate(listed, "reboot-required=true")
		w.awaitRestarted(seen, listed)
		require.False(w.t, w.podRuns(unmanaged) || w.podRuns(scratch))
		require.True(w.t, w.podRuns(daemon) && w.podRuns(elsewhere))
		require.Len(w.t, seen.evictions(), 2)
	})

	w.step("a blocked drain names the pod and the budget, and goes on when that allows", func(w world) {
		pods, release := w.pinPods("database", listed)
		free, seen := w.startPod(listed, "free"), w.witness()
		w.annotate(listed, "reboot-required=")
		blocked := w.awaitHost(listed, "Configuring", "DrainBlocked")
		require.Contains(w.t, blocked.Message, "default/"+pods[0].Name)
		require.Contains(w.t, blocked.Message, "database-budget")
		w.awaitEvent(blocked.Object, "Warning DrainBlocked")
		require.True(w.t, w.podRuns(pods[0]))
		require.False(w.t, w.podRuns(free))
		require.Empty(w.t, seen.journal(listed, simhost.RebootOrdered))
		release()
		w.awaitRestarted(seen, listed)
	})

	w.step("a request that is withdrawn during the drain gives the node back", func(w world) {
		pods, release := w.pinPods("queue", listed)
		seen := w.witness()
		w.annotate(listed, "reboot-required=")
		w.awaitHost(listed, "Configuring", "DrainBlocked")
		w.annotate(listed, "reboot-required-")
		w.awaitSettled(2)
		require.True(w.t, w.podRuns(pods[0]))
		require.Empty(w.t, seen.journal(listed, simhost.RebootOrdered))
		release()
	})

	w.step("an earlier cordon outlives Winch's", func(w world) {
		w.kubectl("cordon", machine.Instance.NodeName)
		seen := w.witness()
		w.annotate(machine, "reboot-required=")
		w.awaitRestarted(seen, machine)
		require.True(w.t, w.node(machine).Spec.Unschedulable)
		require.Len(w.t, seen.evictions(), 1)
		w.kubectl("uncordon", machine.Instance.NodeName)
	})

	w.step("maintenance keeps its slot and cordon across restarts of the host and of the operator", func(w world) {
		pod, seen := w.startPod(machine, "web"), w.witness()
		w.annotate(machine, "maintenance=")
		held := w.awaitHost(machine, "Configuring", "InMaintenance")
		require.False(w.t, w.podRuns(pod))
		for range 3 {
			w.rebootUnasked(machine)
		}
		w.Operator.Kill()
		w.annotate(listed, "reboot-required=")
		w.reviveOperator()
		w.until("the other host to name this one", func() bool {
			return strings.Contains(w.record(listed).Message, "Held up by "+machine.Instance.NodeName)
		})
		require.True(w.t, w.node(machine).Spec.Unschedulable)
		require.Equal(w.t, butReasonAge(held), butReasonAge(w.awaitHost(machine, "Configuring", "InMaintenance")))

		w.annotate(machine, "maintenance-")
		w.awaitRestarted(seen, listed)
		w.awaitSettled(2)
		require.Empty(w.t, seen.journal(machine, simhost.RebootOrdered))
		seen.requireRolled(1, hosts...)
	})

	w.step("a restart that Winch did not order needs nobody, not even the operator", func(w world) {
		seen := w.witness()
		w.rebootUnasked(machine)
		w.awaitSettled(2)
		w.Operator.Stop()
		w.rebootUnasked(listed)
		w.until("the node to serve", func() bool { return serves(w.node(listed)) })
		cordoned, _ := seen.nodes()
		require.Empty(w.t, cordoned)
	})
	w.requireNoErrorLogged()
}

// butReasonAge gives a record's annotations without the age of its reason, which a slow check of the drain restarts.
func butReasonAge(record sandbox.Record) map[string]string {
	annotations := maps.Clone(record.GetAnnotations())
	annotations[sandbox.Prefix+"memory"] = regexp.MustCompile(`"reasonSince":"[^"]*"`).ReplaceAllString(annotations[sandbox.Prefix+"memory"], "")
	return annotations
}

func ownedBy(kind string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: kind, Name: "owner", UID: "owner", Controller: new(true)}}
	}
}

// awaitRestarted waits for requests to restart the hosts to be spent, and requires that each took one restart.
func (w world) awaitRestarted(seen *witness, hosts ...*sandbox.Host) {
	w.t.Helper()
	for _, host := range hosts {
		w.until(host.IP()+" to be Ready after a restart", func() bool {
			_, onNode := w.node(host).Annotations[sandbox.Prefix+"reboot-required"]
			record := w.record(host)
			_, onRecord := record.GetAnnotations()[sandbox.Prefix+"reboot-required"]
			return !onNode && !onRecord && record.State == "Ready"
		})
		require.Len(w.t, seen.journal(host, simhost.RebootOrdered), 1)
	}
}

// rebootUnasked takes a host down, as Windows Update does, and waits for its node to be back.
func (w world) rebootUnasked(host *sandbox.Host) {
	w.t.Helper()
	host.Off()
	w.until(host.IP()+" to be down", func() bool { return !openshift.NodeReady(w.node(host)) })
	w.must(host.On())
	w.until(host.IP()+" to be back", func() bool {
		return openshift.NodeReady(w.node(host)) && host.Show().Services["kube-proxy"] == simhost.Running
	})
}
