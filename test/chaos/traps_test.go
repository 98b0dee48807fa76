//go:build linux

package chaos

import (
	"maps"
	"slices"
	"sync"
	"time"
)

// stamp is the time as it is logged, to be laid beside the operator's.
func stamp() string { return time.Now().UTC().Format("15:04:05.000") }

// traps holds those of a round, and counts the faults that struck.
type traps struct {
	mu     sync.Mutex
	armed  []trap
	struck map[string]int
	// cues counts those that have come since the traps were set, by which an act's work can be gauged.
	cues map[cue]int
	// lasting counts the faults that are not yet put right, and calmSince is when one last was.
	lasting   int
	calmSince time.Time
	sprung    sync.WaitGroup
}

// spring lets the first trap strike whose cue has come. One whose fault does not fit the moment waits for the next.
func (c *campaign) spring(cue cue, at blow) {
	var due bool
	if at.trap, due = c.traps.take(cue); !due {
		return
	}
	mend := at.strike(c, at)
	if mend == nil {
		c.traps.putBack(at.trap)
		return
	}
	c.t.Logf("%s %s, in mid-%s: %s", stamp(), at.name, cue, at)
	go func() {
		mend()
		c.traps.mended(at.trap)
	}()
}

func (t *traps) set(armed []trap) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.armed, t.calmSince = slices.Clone(armed), time.Now()
	if armed != nil {
		t.cues = map[cue]int{}
	}
}

// end drops the traps that have not struck, and waits for the faults of the others to be put right.
func (t *traps) end() {
	t.set(nil)
	t.sprung.Wait()
}

// take counts a cue, and hands out a trap that is due.
func (t *traps) take(cue cue) (trap, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.armed != nil && cue != "" {
		t.cues[cue]++
	}
	for i := range t.armed {
		if t.armed[i].cue == cue {
			t.armed[i].skip--
		}
	}
	i := slices.IndexFunc(t.armed, func(armed trap) bool { return armed.cue == cue && armed.skip < 0 })
	if i < 0 {
		return trap{}, false
	}
	due := t.armed[i]
	t.armed = slices.Delete(t.armed, i, i+1)
	t.lasting++
	t.sprung.Add(1)
	return due, true
}

// putBack puts a trap behind the others, unless the round has ended meanwhile.
func (t *traps) putBack(unfit trap) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.armed != nil {
		t.armed = append(t.armed, unfit)
	}
	t.lasting--
	t.sprung.Done()
}

func (t *traps) mended(struck trap) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.struck == nil {
		t.struck = map[string]int{}
	}
	t.struck[struck.name]++
	t.lasting, t.calmSince = t.lasting-1, time.Now()
	t.sprung.Done()
}

// calm says for how long no fault has been in force.
func (t *traps) calm() time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.lasting > 0 {
		return 0
	}
	return time.Since(t.calmSince)
}

func (t *traps) counts() map[string]int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.struck)
}

func (t *traps) total() (total int) {
	for _, count := range t.counts() {
		total += count
	}
	return total
}
