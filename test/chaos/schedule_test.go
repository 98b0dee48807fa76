//go:build linux

package chaos

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// longestHold bounds how long a fault lasts before it is put right.
const longestHold = 2 * time.Second

// round is all that the seed decides about one round.
type round struct {
	// picks choose among the act's hosts and variants, and delay is how long it waits between two steps.
	picks [4]int
	delay time.Duration
	traps []trap
}

// trap is a fault that waits for its cue.
type trap struct {
	*fault
	// skip is how many of its cues pass before it strikes.
	skip int
	// hold is how long the fault lasts, and pick chooses among its variants.
	hold time.Duration
	pick int
}

// deal makes a round. A mild one has few faults and no slow one, so that it can run with the other tests.
func deal(random *rand.Rand, a act, number int, mild bool) round {
	hold := func() time.Duration { return time.Duration(random.Int64N(int64(longestHold))) }
	r := round{picks: [...]int{random.Int(), random.Int(), random.Int(), random.Int()}, delay: hold()}
	for i := range faults {
		f := &faults[i]
		copies := f.copies
		switch {
		case mild && f.slow, number%max(f.every, 1) != 0:
			copies = 0
		case mild:
			copies = min(copies, 2)
		}
		for range copies {
			r.traps = append(r.traps, trap{fault: f, skip: random.IntN(cuesPerRound[f.cue]) * a.work / 100, hold: hold(), pick: random.Int()})
		}
	}
	return r
}

func choose[T any](pick int, among ...T) T { return among[pick%len(among)] }

func TestASeedDealsTheSameRoundsAgain(t *testing.T) {
	dealt := func(seed uint64) round { return deal(rand.New(rand.NewPCG(seed, 0)), acts[0], 2, false) }
	require.Equal(t, dealt(7), dealt(7))
	require.NotEqual(t, dealt(7), dealt(8))
}
