package agent_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/test/bench/figure"
)

// Each kill comes just after the pass that made up for the last one, which is the worst moment.
func BenchmarkKilledService(b *testing.B) {
	r := joined(b)
	var slowest time.Duration
	for _, service := range nodeServices {
		r.betweenPasses(func() { require.NoError(b, r.CrashService(service)) })
		killed := time.Now()
		r.await(r.serving)
		slowest = max(slowest, time.Since(killed))
	}
	figure.Of("A killed service runs again", slowest.Seconds(), "s").AtMost(b, 2)
}
