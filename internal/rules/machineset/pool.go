package machineset

import (
	"cmp"
	"strings"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"

	"github.com/winch-operator/winch/internal/names"
)

// Pool gives the pool that a MachineSet's new Machines are in.
func Pool(set *machinev1beta1.MachineSet) string {
	return names.Pool(cmp.Or(set.Spec.Template.Labels[names.PoolLabel], set.Labels[names.PoolLabel]))
}

// CapacityLabels gives the labels that the autoscaler is told a MachineSet's nodes will have.
func CapacityLabels(set *machinev1beta1.MachineSet) map[string]string {
	labels := map[string]string{}
	for pair := range strings.SplitSeq(set.Annotations[names.CapacityLabels], ",") {
		if key, value, found := strings.Cut(strings.TrimSpace(pair), "="); found {
			labels[key] = value
		}
	}
	return labels
}
