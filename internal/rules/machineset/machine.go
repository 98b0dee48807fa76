package machineset

import (
	"context"
	"fmt"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/rules/finding"
)

// ZoneDenial reports whether a Machine can never exist because of its zone, and what to do about it. When a lookup
// fails, the Machine gets the benefit of the doubt.
func ZoneDenial(ctx context.Context, reader client.Reader, machine *machinev1beta1.Machine) (message string, denied bool) {
	if HasInstance(machine) {
		return "", false
	}
	cluster, err := ReadCluster(ctx, reader)
	if err != nil {
		return "", false
	}
	spec, _ := decode(machine.Spec.ProviderSpec, cluster.Platform)
	if spec == nil {
		return "", false
	}
	denials := spec.checkZone(cluster, allowsUnknownZone(machine) || ownerAllowsUnknownZone(ctx, reader, machine)).With(finding.Deny)
	if len(denials) == 0 {
		return "", false
	}
	denial := denials[0]
	denial.Field = "spec.providerSpec.value" + denial.Field[len(specPath):]
	return denial.String() + ". " + advice(machine), true
}

// HasInstance reports whether anything on a Machine shows that its VM was made.
func HasInstance(machine *machinev1beta1.Machine) bool {
	return ptr.Deref(machine.Spec.ProviderID, "") != "" || len(machine.Status.Addresses) > 0 || machine.Status.NodeRef != nil
}

// NeverCreated reports whether Winch failed this very Machine before any instance was asked for.
func NeverCreated(machine *machinev1beta1.Machine) bool {
	uid, found := machine.Annotations[names.NeverCreated]
	return found && uid == string(machine.UID) && !HasInstance(machine)
}

func ownerAllowsUnknownZone(ctx context.Context, reader client.Reader, machine *machinev1beta1.Machine) bool {
	owner := metav1.GetControllerOf(machine)
	if owner == nil {
		return false
	}
	var set machinev1beta1.MachineSet
	err := reader.Get(ctx, client.ObjectKey{Namespace: machine.Namespace, Name: owner.Name}, &set)
	return client.IgnoreNotFound(err) != nil || allowsUnknownZone(&set)
}

func advice(machine *machinev1beta1.Machine) string {
	if machine.DeletionTimestamp == nil || NeverCreated(machine) {
		return "Correct the MachineSet, then delete this Machine"
	}
	return fmt.Sprintf("If the deletion hangs, check in the cloud's console that no instance %s exists, then free the Machine with: "+
		`oc patch machines.machine.openshift.io %[1]s -n %s --type=merge -p '{"metadata":{"finalizers":null}}'`, machine.Name, machine.Namespace)
}
