package model

import (
	"flag"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	histories = flag.Uint64("histories", 15000, "how many histories to play")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first history")
)

// particulars are the names of hosts and parts.
var particulars = regexp.MustCompile(`\b[hso]\d+\b`)

func TestPromisesHoldInEveryHistory(t *testing.T) {
	// Of the histories that break a promise in the same way, the shortest is told.
	type breach struct {
		count int
		seed  uint64
		story string
	}
	breaches := map[string]breach{}
	for seed := *firstSeed; seed < *firstSeed+*histories; seed++ {
		err := play(seed, nil)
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
	for seed := uint64(1); b.Loop(); seed++ {
		require.NoError(b, play(seed, nil))
	}
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "histories/s")
}
