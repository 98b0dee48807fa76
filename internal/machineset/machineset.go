// Package machineset holds the rules for MachineSets. They are pure functions of a MachineSet and a few facts about
// its cluster, so the webhook, the reconcilers and the plugin all judge alike.
package machineset

import (
	"cmp"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"

	"github.com/winch-operator/winch/internal/finding"
	"github.com/winch-operator/winch/internal/names"
)

// Paths of the fields that rules name.
const (
	specPath       = "spec.template.spec.providerSpec.value"
	labelsPath     = "spec.template.metadata.labels"
	nodeLabelsPath = "spec.template.spec.metadata.labels"
)

// Check gives every finding in a MachineSet. One that is not Windows is judged only on its zone, and on signs that
// it was meant to be.
func Check(set *machinev1beta1.MachineSet, cluster Cluster) finding.List {
	c := &check{set: set, cluster: cluster}
	spec, unusable := decode(set.Spec.Template.Spec.ProviderSpec, cluster.Platform)
	if spec != nil {
		c.add(spec.checkZone(cluster, allowsUnknownZone(set))...)
	}
	if set.Spec.Template.Labels[names.OSIDLabel] != names.Windows {
		c.nearMisses(spec)
		return c.findings
	}
	c.add(unusable...)
	if spec != nil {
		c.kind(spec)
		spec.checkWindows(c)
	}
	c.name(cmp.Or(cluster.Platform, platformOf(kindOf(set.Spec.Template.Spec.ProviderSpec))))
	c.metadata()
	return c.findings
}

// CheckUpdate is Check for a change to a stored MachineSet: only a fault that the change introduces is denied.
func CheckUpdate(stored, set *machinev1beta1.MachineSet, cluster Cluster) finding.List {
	findings := Check(set, cluster)
	if len(findings.With(finding.Deny)) == 0 {
		return findings
	}
	switch stored.Status.AuthoritativeAPI {
	case machinev1beta1.MachineAuthorityClusterAPI, machinev1beta1.MachineAuthorityMigrating:
		// A controller is copying the object from Cluster API, and a refusal would stall it.
		return findings.Softened()
	default:
		return findings.Since(Check(stored, cluster))
	}
}

// check gathers the findings in one MachineSet.
type check struct {
	set      *machinev1beta1.MachineSet
	cluster  Cluster
	findings finding.List
}

func (c *check) add(findings ...finding.Finding) { c.findings = append(c.findings, findings...) }

// ignored reports whether the Machines are not Winch's to join, as in a pool of hosts that are listed by hand.
func (c *check) ignored() bool { return c.set.Spec.Template.Labels[names.IgnoreLabel] == "true" }
