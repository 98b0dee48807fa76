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
	// machine, listed and rebooted pick the Machine to delete, the host to unlist and the host to restart.
	machine, listed, rebooted int
	// changed is the payload's file that the upgrade replaces.
	changed string
	// secondKeyAfter is when the key is rotated again, on top of a rotation that is still under way.
	secondKeyAfter time.Duration
	traps          []trap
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

// deal makes a round. The first is short, so that it can run with the other tests.
func deal(random *rand.Rand, number int) round {
	r := round{
		machine: random.Int(), listed: random.Int(), rebooted: random.Int(),
		changed:        choose(random.Int(), "kubelet.exe", "containerd.exe", "kube-proxy.exe", "hybrid-overlay-node.exe"),
		secondKeyAfter: time.Duration(random.Int64N(int64(2 * longestHold))),
	}
	for i := range faults {
		f := &faults[i]
		copies := f.copies
		switch {
		case number == 1 && f.slow, number%max(f.every, 1) != 0:
			copies = 0
		case number == 1:
			copies = min(copies, 2)
		}
		for range copies {
			r.traps = append(r.traps, trap{
				fault: f, skip: random.IntN(cuesPerRound[f.cue]), hold: time.Duration(random.Int64N(int64(longestHold))), pick: random.Int(),
			})
		}
	}
	return r
}

func choose[T any](pick int, among ...T) T { return among[pick%len(among)] }

func TestASeedDealsTheSameRoundsAgain(t *testing.T) {
	dealt := func(seed uint64) round { return deal(rand.New(rand.NewPCG(seed, 0)), 2) }
	require.Equal(t, dealt(7), dealt(7))
	require.NotEqual(t, dealt(7), dealt(8))
}
