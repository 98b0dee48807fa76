package e2e

import (
	"slices"
	"testing"

	configv1 "github.com/openshift/api/config/v1"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/test/sandbox"
)

// The budget is two, so only the trial of a new payload and the halt stand between a bad kubelet and a second node.
func TestABadPayloadCostsOneNodeEvenIfAHealthCheckDeletesIt(t *testing.T) {
	w := newWorld(t, sandbox.Options{Platform: configv1.GCPPlatformType, OperatorArgs: []string{"--max-unavailable=2"}})
	survivors := w.joinFleet(3)
	w.upgrade(sandbox.Upgrade{})
	good := w.Release()

	awaitVictim := func(w world) (victim *sandbox.Host) {
		w.until("a joined node to fail", func() bool {
			failed := w.showing("ServiceFailed")
			at := slices.IndexFunc(failed, func(host *sandbox.Host) bool { return slices.Contains(survivors, host) })
			if at >= 0 {
				victim = failed[at]
			}
			return at >= 0
		})
		survivors = without(survivors, victim)
		for _, host := range survivors {
			w.awaitHost(host, "Configuring", "WaitingForSlot")
		}
		return victim
	}
	remediate := func(w world, victim *sandbox.Host) {
		w.kubectl("delete", "machine", "-n", sandbox.MachineNamespace, victim.Machine, "--timeout="+patience.String())
	}
	requireHalted := func(w world, seen *witness, victim *sandbox.Host) {
		for _, host := range survivors {
			require.Contains(w.t, w.awaitHost(host, "Configuring", "RolloutHalted").Message, victim.Machine)
		}
		// The replacements fail as well, and so lift nothing.
		w.awaitShowing(3-len(survivors), "ServiceFailed")
		seen.requireSpared(survivors...)
		w.requireKubelet(good, survivors...)
	}

	w.step("the deletion halts the rollout, also for the next operator", func(w world) {
		seen := w.witness()
		w.must(w.Upgrade(w.t.Context(), sandbox.Upgrade{BrokenKubelet: true}))
		victim := awaitVictim(w)
		remediate(w, victim)
		requireHalted(w, seen, victim)

		w.Operator.Kill()
		w.annotate(survivors[0], "paused=")
		w.reviveOperator()
		w.awaitHost(survivors[0], "Configuring", "Paused")
		w.annotate(survivors[0], "paused-")
		requireHalted(w, seen, victim)
	})

	w.step("resume tries one more node, whose deletion is noticed though the operator was down", func(w world) {
		seen := w.witness()
		w.annotateFleet("resume=")
		victim := awaitVictim(w)
		w.Operator.Kill()
		remediate(w, victim)
		w.reviveOperator()
		requireHalted(w, seen, victim)
	})

	w.step("the old payload ends the halt and brings the replacements up", func(w world) {
		seen := w.witness()
		w.must(w.Rollback(w.t.Context()))
		w.awaitRelease()
		w.requireKubelet(good, w.Hosts()...)
		seen.requireSpared(survivors...)
		seen.requireInPlace()
	})

	w.step("a good payload goes on by itself once the replacement is Ready on it", func(w world) {
		hosts := w.Hosts()
		_, release := w.pinPods("slow", hosts...)
		w.must(w.Upgrade(w.t.Context(), sandbox.Upgrade{Change: []string{"kubelet.exe"}}))
		victim := w.awaitShowing(1, "DrainBlocked")[0]
		w.awaitShowing(2, "WaitingForSlot")
		w.kubectl("delete", "machine", "-n", sandbox.MachineNamespace, victim.Machine, "--wait=false")
		w.until("both others to be drained at once", func() bool { return len(w.showing("DrainBlocked")) == 2 && w.record(victim).State == "Deleting" })
		release()
		w.awaitSettled(3)
		w.requireKubelet(w.Release(), w.machineHosts(3)...)
	})
	w.requireNoErrorLogged()
}
