package agent_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/agent"
	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/test/simhost"
)

func TestRestartIsDueForTheWholeBootInWhichTheFeatureAskedForOne(t *testing.T) {
	t.Parallel()
	for calls, killed := 0, true; killed; calls += 2 {
		r := newRig(t, func(c *simhost.Config) { c.Containers, c.Knobs.FeatureShowsEarly = false, true })
		require.Nil(t, r.apply().Problem)
		killed = r.killedAfter(calls, hostspec.Request{Verb: hostspec.Apply, Drained: true})
		require.True(t, r.applyDrained().RebootNeeded, "after %d calls", calls)
		r.Reboot()
		require.False(t, r.applyDrained().RebootNeeded)
		r.Close()
	}
}

// hungDefender answers as it does once the caller's deadline has passed.
type hungDefender struct {
	agent.System
	t     *testing.T
	hung  *atomic.Bool
	calls *atomic.Int32
}

func (d hungDefender) SetDefenderExclusion(ctx context.Context, executable string, excluded bool) error {
	if !d.hung.Load() {
		return d.System.SetDefenderExclusion(ctx, executable, excluded)
	}
	d.calls.Add(1)
	deadline, _ := ctx.Deadline()
	assert.WithinDuration(d.t, time.Now(), deadline, time.Minute)
	return context.DeadlineExceeded
}

func TestDefenderThatHangsStopsNeitherJoinNorRemoval(t *testing.T) {
	var (
		hung  atomic.Bool
		calls atomic.Int32
	)
	hung.Store(true)
	r := joined(t, seeing(func(sys agent.System) agent.System { return hungDefender{sys, t, &hung, &calls} }))
	status := r.apply()
	requireConverged(t, status)
	require.Len(t, status.Warnings, 1)
	assert.Contains(t, status.Warnings[0], "could not add the Defender exclusion")
	assert.EqualValues(t, 1, calls.Load(), "each call would hold up all else")

	hung.Store(false)
	r.passTime(2 * time.Hour)
	assert.Empty(t, r.glance().Warnings)
	assert.NotEmpty(t, r.Show().DefenderExclusions)

	hung.Store(true)
	r.remove()
	assert.EqualValues(t, 2, calls.Load())
}

func TestStaticAddressDrawsAWarningWhereItNeedsASetting(t *testing.T) {
	for name, test := range map[string]struct {
		knobs  simhost.Knobs
		warned bool
	}{
		"2019":         {simhost.Knobs{Build: 17763, StaticAddress: true}, true},
		"2025":         {simhost.Knobs{Build: 26100, StaticAddress: true}, true},
		"2022":         {simhost.Knobs{StaticAddress: true}, false},
		"DHCP":         {simhost.Knobs{Build: 17763}, false},
		"with the key": {simhost.Knobs{Build: 17763, StaticAddress: true, DeviceLessNICDisabled: true}, false},
	} {
		plan := newRig(t, func(c *simhost.Config) { c.Knobs = test.knobs }).plan()
		assert.Nil(t, plan.Problem, name)
		assert.Equal(t, test.warned, len(plan.Warnings) == 1, name)
	}
}
