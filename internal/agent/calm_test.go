package agent_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/agent"
)

// countedFacts counts the passes that look at the whole host.
type countedFacts struct {
	agent.System
	looks *atomic.Int64
}

func (c countedFacts) Facts() (agent.Facts, error) {
	c.looks.Add(1)
	return c.System.Facts()
}

func TestACalmHostIsLookedAtSeldomAndStillRepaired(t *testing.T) {
	t.Parallel()
	var looks atomic.Int64
	r := joined(t, seeing(func(sys agent.System) agent.System { return countedFacts{sys, &looks} }))
	require.Eventually(t, func() bool {
		before := looks.Load()
		time.Sleep(3 * time.Second)
		return looks.Load() == before
	}, 2*time.Minute, time.Millisecond)

	want := r.read(kubeletConf)
	r.betweenPasses(func() { r.write(kubeletConf, "edited") })
	r.await(func() bool { return r.read(kubeletConf) == want })
}
