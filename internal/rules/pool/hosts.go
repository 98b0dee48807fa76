package pool

import (
	"maps"
	"slices"
	"strings"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/winch-operator/winch/api/v1alpha1"
	"github.com/winch-operator/winch/internal/host/instances"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/rules/finding"
	"github.com/winch-operator/winch/internal/rules/machineset"
)

// LabelField is where a Machine, a MachineSet or a Node has the pool label.
const LabelField = "metadata.labels[" + names.PoolLabel + "]"

var (
	labelOnNode   = finding.Declare("pool-label-on-node", "The pool label is put on a Node, where it chooses nothing")
	labelConflict = finding.Declare("pool-label-conflict", "A MachineSet gives its nodes another value than their pool does")
	drift         = finding.Declare("pool-autoscaler", "A MachineSet tells the autoscaler other labels or taints than its pool has")
)

// LabelOnNode warns of a pool label that someone has put on a Node.
func LabelOnNode(field, value string) finding.Finding {
	return labelOnNode.Warn(field, value, "moves no host; put it in metadata.labels of the Machine or the MachineSet, or add pool= to the host's entry")
}

// CheckList warns of the entries of windows-instances that name a pool which does not exist, once for each pool.
func (p Pools) CheckList(list *corev1.ConfigMap) (findings finding.List) {
	entries, _ := instances.Parse(list.Data)
	seen := map[string]bool{}
	for _, entry := range entries {
		if !seen[entry.Pool] {
			seen[entry.Pool] = true
			findings = append(findings, p.NamedByHost("data["+entry.Key+"]", entry.Pool)...)
		}
	}
	return findings
}

// CheckSet judges a Windows MachineSet against its pool.
func (p Pools) CheckSet(set *machinev1beta1.MachineSet) finding.List {
	const nodeLabels = "spec.template.spec."
	name, given := machineset.Pool(set), set.Spec.Template.Spec.Labels
	findings := p.NamedByHost(LabelField, name)
	if value, found := given[names.PoolLabel]; found && value != name {
		findings = append(findings, LabelOnNode(nodeLabels+LabelField, value))
	}
	pool := p[name]
	if pool == nil {
		return findings
	}
	for _, key := range slices.Sorted(maps.Keys(pool.Spec.Labels)) {
		if value, found := given[key]; found && value != pool.Spec.Labels[key] {
			findings = append(findings, labelConflict.Warn(nodeLabels+"metadata.labels["+key+"]", value,
				"overrides the value %q of the pool %s; remove one of them", pool.Spec.Labels[key], name))
		}
	}
	return append(findings, autoscalerDrift(set, pool)...)
}

// autoscalerDrift passes over a set that neither tells the autoscaler anything nor is one of its groups.
func autoscalerDrift(set *machinev1beta1.MachineSet, pool *v1alpha1.WindowsPool) (findings finding.List) {
	if set.Annotations[names.CapacityLabels]+set.Annotations[names.AutoscalerMinSize] == "" {
		return nil
	}
	told := set.DeepCopy()
	TellAutoscaler(told, pool)
	report := func(annotation string) {
		findings = append(findings, drift.Warn("metadata.annotations["+annotation+"]", set.Annotations[annotation],
			"is not what the pool %s gives its nodes, so from zero the set would grow for the wrong pods; write %q", pool.Name, told.Annotations[annotation]))
	}
	// The autoscaler also reads the template's own labels and taints.
	known := func(set *machinev1beta1.MachineSet) labels.Set {
		all := labels.Merge(set.Spec.Template.Spec.Labels, machineset.CapacityLabels(set))
		if all[names.PoolLabel] == pool.Name {
			delete(all, names.PoolLabel)
		}
		return all
	}
	if !maps.Equal(known(set), known(told)) {
		report(names.CapacityLabels)
	}
	if !slices.Equal(knownTaints(set), knownTaints(told)) {
		report(names.CapacityTaints)
	}
	return findings
}

func toldTaints(set *machinev1beta1.MachineSet) []string {
	return strings.Fields(strings.NewReplacer(",", " ", "=:", ":").Replace(set.Annotations[names.CapacityTaints]))
}

// ofWindows reports whether a taint is the one that the kubelet gives every node.
func ofWindows(taint string) bool { return strings.HasPrefix(taint, "os=") }

func knownTaints(set *machinev1beta1.MachineSet) []string {
	taints := toldTaints(set)
	for _, taint := range set.Spec.Template.Spec.Taints {
		taints = append(taints, taint.ToString())
	}
	return slices.Compact(slices.Sorted(slices.Values(taints)))
}

// TellAutoscaler writes a pool's labels and taints into a MachineSet's annotations. It keeps what the kubelet or the
// cloud sets, and the labels of the template.
func TellAutoscaler(set *machinev1beta1.MachineSet, pool *v1alpha1.WindowsPool) {
	told := machineset.CapacityLabels(set)
	maps.DeleteFunc(told, func(key, _ string) bool {
		return ownerOf(key, labelOwners) == "" && !labels.Set(set.Spec.Template.Spec.Labels).Has(key)
	})
	for key, value := range pool.Spec.Labels {
		if _, overridden := set.Spec.Template.Spec.Labels[key]; !overridden {
			told[key] = value
		}
	}
	told[names.PoolLabel] = pool.Name
	set.Annotations[names.CapacityLabels] = labels.Set(told).String()

	taints := slices.DeleteFunc(toldTaints(set), func(taint string) bool { return !ofWindows(taint) })
	for _, taint := range pool.Spec.Taints {
		taints = append(taints, new(taint.OnNode()).ToString())
	}
	if delete(set.Annotations, names.CapacityTaints); len(taints) > 0 {
		set.Annotations[names.CapacityTaints] = strings.Join(taints, ",")
	}
}
