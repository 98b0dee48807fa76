package model

import (
	"errors"
	"flag"
	"regexp"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	histories = flag.Uint64("histories", 15000, "how many histories to play")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first history")
)

// particulars are the names of hosts and parts.
var particulars = regexp.MustCompile(`\b[hso]\d+\b`)

func TestMain(m *testing.M) {
	// A history leaves much garbage and little else.
	debug.SetGCPercent(1000)
	m.Run()
}

// playAll plays histories on every core, and gives what each of them breaks.
func playAll(first, count uint64) []error {
	broken, cores := make([]error, count), uint64(runtime.GOMAXPROCS(0))
	var players sync.WaitGroup
	for core := range cores {
		players.Go(func() {
			for i := core; i < count; i += cores {
				broken[i] = play(first+i, nil)
			}
		})
	}
	players.Wait()
	return broken
}

func TestPromisesHoldInEveryHistory(t *testing.T) {
	// Of the histories that break a promise in the same way, the shortest is told.
	type breach struct {
		count int
		seed  uint64
		story string
	}
	breaches := map[string]breach{}
	for i, err := range playAll(*firstSeed, *histories) {
		seed := *firstSeed + uint64(i)
		if err == nil {
			continue
		}
		kind := particulars.ReplaceAllString(err.Error(), "_")
		known := breaches[kind]
		if known.count++; known.count <= 20 {
			var story strings.Builder
			if play(seed, &story) != nil && (known.story == "" || story.Len() < len(known.story)) {
				known.seed, known.story = seed, story.String()
			}
		}
		breaches[kind] = known
	}
	for kind, b := range breaches {
		t.Errorf("%d histories: %s\nTo see the shortest: go test ./test/model -seed %d -histories 1", b.count, kind, b.seed)
		if *histories == 1 {
			t.Log("\n" + b.story)
		}
	}
}

func BenchmarkHistories(b *testing.B) {
	const batch = 1000
	for first := uint64(1); b.Loop(); first += batch {
		require.NoError(b, errors.Join(playAll(first, batch)...))
	}
	b.ReportMetric(float64(b.N*batch)/b.Elapsed().Seconds(), "histories/s")
}
