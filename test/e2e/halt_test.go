package e2e

import (
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	configv1 "github.com/openshift/api/config/v1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/simhost"
)

// The budget is two, so only the trial and the halt stand between a bad change and a second node. Each step starts
// and ends with a settled fleet, and so also runs alone.
func TestABadChangeCostsNoNode(t *testing.T) {
	// A trap hears each service that fails on any host, before that host goes on.
	var trap atomic.Pointer[func()]
	w := newWorld(t, sandbox.Options{
		Platform: configv1.GCPPlatformType, OperatorArgs: []string{"--max-unavailable=2"},
		Host: func(config *simhost.Config) {
			config.Observe = func(event simhost.Event) {
				if event.Kind != simhost.ServiceFailed {
					return
				}
				if spring := trap.Swap(nil); spring != nil {
					(*spring)()
				}
			}
		},
	})
	w.joinFleet(3)
	w.upgrade(sandbox.Upgrade{})
	killAtFailure := func(w world, upgrade sandbox.Upgrade) (victim *sandbox.Host) {
		seen := w.witness()
		trap.Store(new(w.Operator.Kill))
		w.must(w.Upgrade(w.t.Context(), upgrade))
		w.until("the operator to be killed", func() bool { return !w.Operator.Running() })
		return seen.awaitHurt(w.Hosts())
	}
	rollBack := func(w world) {
		w.must(w.Rollback(w.t.Context()))
		w.awaitRelease()
	}

	w.step("a plugin that fails every pod needs no drain, and still reaches one node only", func(w world) {
		hosts, seen := w.Hosts(), w.witness()
		w.must(w.Upgrade(w.t.Context(), sandbox.Upgrade{BrokenCNI: true}))
		victim := w.awaitHalt(seen, hosts...)
		w.startPod(victim, "served")
		seen.requireSpared(without(hosts, victim)...)

		halt := "(?s)halted.*" + victim.Instance.NodeName + ".*Failed to create pod sandbox"
		require.Regexp(w.t, halt, w.winch("status"))
		doctor, err := w.Command(w.t.Context(), "oc-winch", "doctor").Output()
		require.Error(w.t, err)
		require.Regexp(w.t, halt, string(doctor))
		w.awaitEvent(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "winch-fleet"}}, "Warning RolloutHalted")

		// Neither pausing the victim nor a new operator feeds the payload another node.
		quiet := w.witness()
		w.Operator.Kill()
		w.annotate(victim, "paused=")
		w.reviveOperator()
		w.awaitHost(victim, "Ready", "Paused")
		w.annotate(victim, "paused-")
		w.awaitShowing(3, "RolloutHalted")
		require.Empty(w.t, quiet.hurt(hosts))

		w.winch("resume")
		w.awaitHalt(quiet, hosts...)
		rollBack(w)
	})

	w.step("a setting that breaks the kubelet is taken back, and a new Machine joins on the last good one", func(w world) {
		hosts, seen := w.Hosts(), w.witness()
		w.replaceInMachineConfigs("--cloud-provider=external", "--cloud-provider=aws")
		victim := w.awaitHalt(seen, hosts...)
		require.Contains(w.t, w.record(victim).Message, "the only cloud provider left is external", "the service's own last error")
		seen.requireRolled(1, victim)

		w.kubectl("delete", "machine", "-n", sandbox.MachineNamespace, victim.Machine, "--timeout="+patience.String())
		replacement := without(w.machineHosts(3), hosts...)[0]
		w.awaitHost(replacement, "Ready", "RolloutHalted")
		require.False(w.t, slices.ContainsFunc(replacement.Journal(simhost.ServiceFailed), func(e simhost.Event) bool { return e.Subject == "kubelet" }))

		seen = w.witness()
		w.replaceInMachineConfigs("--cloud-provider=aws", "--cloud-provider=external")
		w.awaitSettled(3)
		seen.requireUndisturbed()
	})

	w.step("the next operator takes a node back from a broken kubelet", func(w world) {
		hosts, seen, good := w.Hosts(), w.witness(), w.Release()
		victim := killAtFailure(w, sandbox.Upgrade{BrokenKubelet: true})
		w.reviveOperator()
		require.Same(w.t, victim, w.awaitHalt(seen, hosts...))
		seen.requireRolled(1, victim)
		w.requireKubelet(good, hosts...)
		rollBack(w)
	})

	w.step("a victim that a health check deletes while no operator runs halts the rollout too", func(w world) {
		hosts, seen, good := w.Hosts(), w.witness(), w.Release()
		victim := killAtFailure(w, sandbox.Upgrade{BrokenKubelet: true})
		require.Contains(w.t, w.record(victim).GetLabels(), sandbox.Prefix+"disrupted")
		w.kubectl("delete", "machine", "-n", sandbox.MachineNamespace, victim.Machine, "--timeout="+patience.String())
		w.reviveOperator()

		survivors := without(hosts, victim)
		for _, host := range survivors {
			require.Contains(w.t, w.awaitHost(host, "Ready", "RolloutHalted").Message, victim.Machine)
		}
		// There is only one payload, so the replacement fails as well.
		w.awaitShowing(1, "ServiceFailed")
		rollBack(w)
		w.requireKubelet(good, w.Hosts()...)
		seen.requireSpared(survivors...)
	})

	w.step("scaling down a Machine that is only draining halts nothing", func(w world) {
		_, release := w.pinPods("slow", w.Hosts()...)
		w.must(w.Upgrade(w.t.Context(), sandbox.Upgrade{Change: []string{"kubelet.exe"}}))
		first := w.awaitShowing(1, "DrainBlocked")[0]
		w.awaitShowing(2, "WaitingForSlot")
		w.kubectl("delete", "machine", "-n", sandbox.MachineNamespace, first.Machine, "--wait=false")
		w.until("another to be drained", func() bool { return len(without(w.showing("DrainBlocked"), first)) > 0 })
		release()
		w.until("the Machine to go", func() bool { return w.record(first).Object == nil })
		w.awaitSettled(3)
		w.requireKubelet(w.Release(), w.machineHosts(3)...)
	})
	w.requireNoErrorLogged()
}

// hurt gives the hosts on which a service or a pod has failed.
func (s *witness) hurt(hosts []*sandbox.Host) []*sandbox.Host {
	return slices.DeleteFunc(slices.Clone(hosts), func(host *sandbox.Host) bool {
		return len(s.journal(host, simhost.ServiceFailed, simhost.PodFailed)) == 0
	})
}

func (s *witness) awaitHurt(hosts []*sandbox.Host) *sandbox.Host {
	s.w.t.Helper()
	s.w.until("a host to be hurt", func() bool { return len(s.hurt(hosts)) > 0 })
	return s.hurt(hosts)[0]
}

// awaitHalt waits for a bad change to be taken back and for every host to serve, and gives the one that it hurt.
func (w world) awaitHalt(seen *witness, hosts ...*sandbox.Host) *sandbox.Host {
	w.t.Helper()
	victim := seen.awaitHurt(hosts)
	for _, host := range hosts {
		require.Contains(w.t, w.awaitHost(host, "Ready", "RolloutHalted").Message, victim.Instance.NodeName)
		w.until(host.IP()+" to serve", func() bool { return serves(w.node(host)) })
	}
	require.Len(w.t, seen.hurt(hosts), 1)
	return victim
}

func (w world) replaceInMachineConfigs(old, replacement string) {
	w.t.Helper()
	configs := w.kubectl("get", "machineconfigs", "-o", "json")
	require.Contains(w.t, configs, old)
	_, err := w.Kubectl(w.t.Context(), []byte(strings.ReplaceAll(configs, old, replacement)), "replace", "-f", "-")
	w.must(err)
}
