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
		w.kubectl("scale", "machineset", "win", "-n", sandbox.MachineNamespace, "--replicas=0")
		w.awaitReady(0)
		w.requireNoErrorLogged()
	})
}

func phase(machine sandbox.Record) string {
	return ptr.Deref(machine.Object.(*machinev1beta1.Machine).Status.Phase, "")
}
