// Package pool holds the rules for a WindowsPool, and for the hosts and Secrets that go with one.
package pool

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/winch-operator/winch/api/v1alpha1"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/rules/finding"
)

var (
	badName   = finding.Declare("pool-name", "The name of a pool, a step or a Secret is not one that it can have")
	badValue  = finding.Declare("pool-value", "A number, size or duration cannot be read, or is out of its range")
	duplicate = finding.Declare("pool-duplicate", "A list holds the same taint, image, step or pool twice")
	tooMany   = finding.Declare("pool-too-many", "A list is longer than its limit")
	badPolicy = finding.Declare("pool-update-policy", "`updates.policy` is neither `Manual` nor `Restart`")
	noEffect  = finding.Declare("pool-no-effect", "A setting does nothing without another")
)

// Check judges a pool by itself. Winch applies no part of a pool that this denies.
func Check(pool *v1alpha1.WindowsPool) finding.List {
	var c check
	if pool.Name != "" {
		c.poolName("metadata.name", pool.Name)
	}
	c.unknownFields(pool.Spec.Unknown)
	c.labels(pool.Spec.Labels)
	c.taints(pool.Spec.Taints)
	c.kubelet(pool.Spec.Kubelet)
	c.images(pool.Spec)
	c.setup(pool.Spec.Setup)
	c.rollout(pool.Name, pool.Spec.Rollout)
	c.updates(pool.Spec.Updates)
	return c.findings
}

type check struct{ findings finding.List }

func (c *check) add(f finding.Finding) { c.findings = append(c.findings, f) }

func (c *check) poolName(field, name string) {
	if !names.IsPool(name) {
		c.add(badName.Deny(field, name, "cannot name a pool; use up to 63 lower-case letters, digits and hyphens"))
	}
}

func (c *check) updates(updates v1alpha1.Updates) {
	if !slices.Contains([]v1alpha1.UpdatePolicy{"", v1alpha1.ManualPolicy, v1alpha1.RestartPolicy}, updates.Policy) {
		c.add(badPolicy.Deny("spec.updates.policy", string(updates.Policy), "write Manual or Restart, in just that spelling; to install updates, run oc winch patch"))
	}
}

// fits reports whether a list is short enough to be looked at.
func (c *check) fits(field string, length, limit int) bool {
	if length > limit {
		c.add(tooMany.Deny(field, fmt.Sprint(length), "entries are more than the limit of %d; remove some", limit))
	}
	return length <= limit
}

// once refuses an entry that is among the earlier ones, and adds it to them.
func (c *check) once(field, entry string, earlier *[]string) {
	if slices.Contains(*earlier, entry) {
		c.add(duplicate.Deny(field, entry, "is listed twice; keep one"))
	}
	*earlier = append(*earlier, entry)
}

func (c *check) number(field string, value *int32, least, most int32) {
	if value != nil && (*value < least || *value > most) {
		c.add(badValue.Deny(field, fmt.Sprint(*value), "is out of range; write a number from %d to %d", least, most))
	}
}

func (c *check) duration(field string, value v1alpha1.Duration, least, most time.Duration) (sound bool) {
	length, err := value.Parse()
	sound = value == "" || err == nil && length >= least && length <= most
	if !sound {
		c.add(badValue.Deny(field, string(value), "write a duration from %s to %s, in the units s, m and h", brief(least), brief(most)))
	}
	return sound
}

// brief writes 4h for 4h0m0s.
func brief(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}

func item(list string, index int) string { return fmt.Sprintf("%s[%d]", list, index) }
