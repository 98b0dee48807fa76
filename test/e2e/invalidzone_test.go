package e2e

import (
	"slices"
	"strings"
	"testing"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/require"
	"k8s.io/utils/ptr"

	"github.com/winch-operator/winch/test/sandbox"
)

func TestMachineInAZoneThatDoesNotExist(t *testing.T) { zoneThatDoesNotExist(t, false) }

func TestRealMachineAPIInAZoneThatDoesNotExist(t *testing.T) { zoneThatDoesNotExist(t, true) }

// zoneThatDoesNotExist holds the simulated Machine API to what the real one does.
func zoneThatDoesNotExist(t *testing.T, realControllers bool) {
	w := newWorld(t, sandbox.Options{Platform: "GCP", RealControllers: realControllers, OperatorArgs: []string{"--machine-grace-period=2s"}})
	bad := strings.Replace(w.generate(2), "zone: "+w.Zone(), "zone: us-central1-d", 1)

	w.step("its MachineSet is refused", func(w world) {
		require.ErrorContains(w.t, w.Apply(w.t.Context(), []byte(bad)), "us-central1-a, us-central1-b, us-central1-c, us-central1-f")
	})

	w.step("without Winch it hangs", func(w world) {
		w.Operator.Stop()
		w.apply(bad)
		w.until("the cloud to refuse two Machines", func() bool {
			records := w.records()
			return len(records) == 2 && refused(records[0]) && refused(records[1])
		})
		for _, record := range w.records() {
			require.NotEmpty(w.t, record.GetFinalizers())
			require.Equal(w.t, new(""), record.Object.(*machinev1beta1.Machine).Status.Phase)
		}
		w.scale(1)
		w.until("a deletion to give one a phase", func() bool {
			return slices.ContainsFunc(w.records(), func(record sandbox.Record) bool { return phase(record) == "Deleting" })
		})
	})

	w.step("one that has had a phase gets only the command that frees it", func(w world) {
		w.must(w.Operator.Start(w.t.Context()))
		var command string
		w.until("advice", func() bool {
			return slices.ContainsFunc(w.records(), func(record sandbox.Record) (found bool) {
				_, command, found = strings.Cut(record.Message, "free the Machine with: oc ")
				return found
			})
		})
		require.Len(w.t, w.records(), 2)
		w.kubectl(strings.Fields(strings.ReplaceAll(command, "'", ""))...)
	})

	w.step("one that never had a phase is failed, and freed when it is deleted", func(w world) {
		w.awaitAll(1, "Provisioning", "InvalidZone")
		require.Contains(w.t, w.records()[0].Message, "us-central1-d")
		w.awaitEvent(w.records()[0], "Warning InvalidZone")
		w.until("it to be failed, and marked as never created", func() bool {
			record := w.records()[0]
			return phase(record) == "Failed" && record.GetAnnotations()[sandbox.Prefix+"never-created"] != ""
		})
		w.scale(0)
		w.awaitReady(0)
		w.requireNoErrorLogged()
	})

	if realControllers {
		w.step("with its zone put right, the MachineSet joins", func(w world) {
			w.kubectl("delete", "machineset", "win", "-n", sandbox.MachineNamespace)
			w.applyPastBothWebhooks(w.generate(1))
			w.awaitSettled(1)
		})
	}
}

func refused(machine sandbox.Record) bool {
	return slices.ContainsFunc(machine.Object.(*machinev1beta1.Machine).Status.Conditions, func(c machinev1beta1.Condition) bool {
		return c.Type == "InstanceExists" && c.Reason == "ErrorCheckingProvider"
	})
}

func phase(machine sandbox.Record) string {
	return ptr.Deref(machine.Object.(*machinev1beta1.Machine).Status.Phase, "")
}
