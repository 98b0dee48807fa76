package inventory

import (
	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winch-operator/winch/internal/host/record"
)

// ManagedSet reports whether a MachineSet makes Machines that are Winch's.
func ManagedSet(set *machinev1beta1.MachineSet) bool {
	return record.ManagedMachine(&metav1.ObjectMeta{Namespace: set.Namespace, Labels: set.Spec.Template.Labels})
}
