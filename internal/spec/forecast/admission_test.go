package forecast

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/winch-operator/winch/internal/rules/finding"
	"github.com/winch-operator/winch/internal/rules/finding/findingtest"
)

func TestDrainsSayHowManyAtOnceAndFromWhen(t *testing.T) {
	saturday := time.Date(2027, 1, 9, 2, 0, 0, 0, time.UTC)
	drain := func(round int, from time.Time) Step {
		return Step{Pool: "web", Drain: true, Round: round, NotBefore: from}
	}
	held := Step{Pool: "web", Drain: true, HeldBy: "Paused."}
	for want, steps := range map[string][]Step{
		"1 node of the pool web, 1 at a time, starting now":                           {drain(1, time.Time{}), {Pool: "web"}, {Pool: "ci", Drain: true}},
		"1 node of the pool web, 1 at a time, after nodes of other pools":             {drain(2, time.Time{})},
		"1 node of the pool web, but not yet (Paused.)":                               {held},
		"2 nodes of the pool web, 1 at a time, starting now, but 1 not yet (Paused.)": {drain(1, time.Time{}), held},
	} {
		assert.Equal(t, "Winch will drain "+want, DrainsIn(steps, "web").Describe(false))
	}
	drains := DrainsIn([]Step{drain(1, saturday), drain(2, saturday), drain(2, saturday)}, "web")
	assert.Contains(t, drains.Describe(true), "once the fleet is resumed")
	findingtest.Documented(t, "drains", finding.List{drains.warning("spec", false)})
}
