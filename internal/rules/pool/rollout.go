package pool

import (
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/winch-operator/winch/api/v1alpha1"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/rules/finding"
	"github.com/winch-operator/winch/internal/rules/window"
)

const maxAfter = 32

var (
	badWindow = finding.Declare("pool-window", "The window lacks its schedule or its duration, or names no time on the calendar")
	circle    = finding.Declare("pool-circle", "Pools wait for each other in `after`")
)

// IsBudget reports whether a value is a count from 1, or a percentage from 1% to 100%.
func IsBudget(value intstr.IntOrString) bool {
	ofHundred, err := intstr.GetScaledValueFromIntOrPercent(&value, 100, false)
	return err == nil && ofHundred >= 1 && (value.Type == intstr.Int || ofHundred <= 100)
}

func (c *check) rollout(name string, rollout v1alpha1.Rollout) {
	if budget := rollout.MaxUnavailable; budget != "" && !IsBudget(budget.IntOrPercent()) {
		c.add(badValue.Deny("spec.rollout.maxUnavailable", string(budget),
			"write a count from 1, or a percentage from 1%% to 100%%; to hold changes back, set spec.rollout.paused"))
	}
	if rollout.Window != nil {
		c.window(*rollout.Window)
	}
	c.duration("spec.rollout.soak", rollout.Soak, 0, 30*24*time.Hour)
	if !c.fits("spec.rollout.after", len(rollout.After), maxAfter) {
		return
	}
	var earlier []string
	for i, typed := range rollout.After {
		field := item("spec.rollout.after", i)
		c.poolName(field, strings.ToLower(strings.TrimSpace(typed)))
		c.once(field, names.Pool(typed), &earlier)
		if names.Pool(typed) == name {
			c.add(circle.Deny(field, typed, "is this pool, which would wait for itself; remove it"))
		}
	}
}

func (c *check) window(w v1alpha1.Window) {
	const field = "spec.rollout.window."
	if w.Duration == "" {
		c.add(badWindow.Deny(field+"duration", "", "is missing; write how long the window stays open, such as 4h"))
	}
	c.duration(field+"duration", w.Duration, time.Second, year)
	if strings.TrimSpace(w.Schedule) == "" {
		c.add(badWindow.Deny(field+"schedule", "", `is missing; write when the window opens, such as "0 2 * * SAT"`))
	} else if _, err := window.Parse(w.Schedule, time.Hour); err != nil {
		c.add(badWindow.Deny(field+"schedule", w.Schedule, `%v; write minute, hour, day, month and weekday, as in "CRON_TZ=Europe/Berlin 0 2 * * SAT"`, err))
	}
}

// After gives the names of the pools that go before a pool.
func After(spec *v1alpha1.WindowsPoolSpec) (pools []string) {
	for _, typed := range spec.Rollout.After {
		pools = append(pools, names.Pool(typed))
	}
	return pools
}
