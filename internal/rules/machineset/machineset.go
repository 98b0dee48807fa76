// Package machineset holds the rules for MachineSets. They are pure functions of a MachineSet and a few facts about
// its cluster, so the webhook, the reconcilers and the plugin all judge alike.
package machineset

import (
	configv1 "github.com/openshift/api/config/v1"
	machinev1beta1 "github.com/openshift/api/machine/v1beta1"

	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/rules/finding"
	"github.com/winch-operator/winch/internal/rules/placement"
)

// Paths of the fields that rules name.
const (
	specPath       = "spec.template.spec.providerSpec.value"
	labelsPath     = "spec.template.metadata.labels"
	nodeLabelsPath = "spec.template.spec.metadata.labels"
)

// Check gives every finding in a MachineSet. One that is not Windows is judged only on its zone, on signs that
// it was meant to be, and on Winch's labels and annotations.
func Check(set *machinev1beta1.MachineSet, cluster Cluster) finding.List {
	c := &check{set: set, cluster: cluster}
	return append(c.run(decode(set.Spec.Template.Spec.ProviderSpec, cluster.Platform)), placement.CheckMachineSet(set)...)
}

// CheckChange is Check for a request: only a fault that it introduces is denied. stored is nil for a new MachineSet.
func CheckChange(stored, set *machinev1beta1.MachineSet, cluster Cluster) finding.List {
	findings := Check(set, cluster)
	if stored == nil || len(findings.With(finding.Deny)) == 0 {
		return findings
	}
	switch stored.Status.AuthoritativeAPI {
	case machinev1beta1.MachineAuthorityClusterAPI, machinev1beta1.MachineAuthorityMigrating:
		// A controller is copying the object from Cluster API, and a refusal would stall it.
		return findings.AsWarning()
	default:
		return findings.Since(checkStored(stored, cluster))
	}
}

// checkStored also finds the faults that an unreadable provider spec hides, since its repair does not introduce them.
func checkStored(stored *machinev1beta1.MachineSet, cluster Cluster) finding.List {
	c := &check{set: stored, cluster: cluster}
	provider := stored.Spec.Template.Spec.ProviderSpec
	spec, unusable := decode(provider, cluster.Platform)
	if spec == nil {
		spec = decodePartly(provider, c.platform())
	}
	return c.run(spec, unusable)
}

// check gathers the findings in one MachineSet.
type check struct {
	set      *machinev1beta1.MachineSet
	cluster  Cluster
	findings finding.List
}

// run applies every rule to the MachineSet, given what decode made of its provider spec.
func (c *check) run(spec providerSpec, unusable finding.List) finding.List {
	if spec != nil {
		c.add(spec.checkZone(c.cluster, allowsUnknownZone(c.set))...)
	}
	if c.set.Spec.Template.Labels[names.OSIDLabel] != names.Windows {
		c.nearMisses(spec)
		return c.findings
	}
	c.add(unusable...)
	if spec != nil {
		c.kind(spec)
		spec.checkWindows(c)
		c.image(spec)
		c.unknownFields(spec)
	}
	c.name()
	c.metadata()
	return c.findings
}

// platform is the cluster's or, without a cluster, the one that the provider spec claims.
func (c *check) platform() configv1.PlatformType {
	if c.cluster.Platform != "" {
		return c.cluster.Platform
	}
	return platformOf(kindOf(c.set.Spec.Template.Spec.ProviderSpec))
}

func (c *check) add(findings ...finding.Finding) { c.findings = append(c.findings, findings...) }

// ignored reports whether the Machines are not Winch's to join, as in a pool of hosts that are listed by hand.
func (c *check) ignored() bool { return c.set.Spec.Template.Labels[names.IgnoreLabel] == "true" }
