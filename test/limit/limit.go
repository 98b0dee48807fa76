// Package limit runs the tests of the limits that the manual states.
package limit

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// patience is generous, since a test may share its processors. It tells seconds from the hours of a quadratic parser.
const patience = time.Minute

// Within fails the test if work grows the heap by more than mebibytes, or takes over a minute. The heap is the
// process's, so the test must not run in parallel with others.
func Within(t *testing.T, mebibytes int, work func()) {
	t.Helper()
	runtime.GC()
	before, started := heap(), time.Now()
	done, peak := make(chan struct{}), make(chan int, 1)
	go func() {
		highest := before
		for running := true; running; highest = max(highest, heap()) {
			select {
			case <-done:
				running = false
			case <-time.After(time.Millisecond):
			}
		}
		peak <- highest
	}()
	defer func() {
		t.Helper()
		close(done)
		grown := (<-peak - before) >> 20
		t.Logf("%d MiB, %s", grown, time.Since(started).Round(time.Millisecond))
		assert.LessOrEqual(t, grown, mebibytes, "MiB of heap")
		assert.Less(t, time.Since(started), patience)
	}()
	work()
}

// heap includes garbage that is not yet swept, so a short peak still shows at the next sample.
func heap() int {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return int(sample[0].Value.Uint64())
}
