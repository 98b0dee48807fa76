package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/test/sandbox"
)

func TestMachineInAZoneThatDoesNotExist(t *testing.T) {
	w := newWorld(t, sandbox.Options{Platform: "GCP", OperatorArgs: []string{"--machine-grace-period=2s"}})
	bad := strings.Replace(string(w.WindowsMachineSet("win", 2)), "zone: "+w.Zone(), "zone: us-central1-d", 1)

	w.step("its MachineSet is refused", func(w world) {
		require.ErrorContains(w.t, w.Apply(w.t.Context(), []byte(bad)), "us-central1-a, us-central1-b, us-central1-c, us-central1-f")
	})

	w.step("without Winch it hangs", func(w world) {
		w.Operator.Stop()
		w.apply(bad)
		w.until("two Machines with finalizers", func() bool {
			records := w.records()
			return len(records) == 2 && len(records[0].GetFinalizers()) > 0 && len(records[1].GetFinalizers()) > 0
		})
		w.kubectl("scale", "machineset", "win", "-n", sandbox.MachineNamespace, "--replicas=1")
		w.until("a deletion", func() bool {
			records := w.records()
			return records[0].GetDeletionTimestamp() != nil || records[1].GetDeletionTimestamp() != nil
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
		w.kubectl("wait", "machines", "-n", sandbox.MachineNamespace, "-l", "machine.openshift.io/os-id", "--for=jsonpath={.status.phase}=Failed")
		w.kubectl("scale", "machineset", "win", "-n", sandbox.MachineNamespace, "--replicas=0")
		w.awaitReady(0)
		w.requireNoErrorLogged()
	})
}
