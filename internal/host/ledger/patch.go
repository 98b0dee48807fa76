package ledger

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/reason"
)

// Batch is the Windows updates that a host has downloaded, in a form that keeps a Member comparable.
type Batch struct {
	// IDs are separated by spaces.
	IDs, Titles string
}

func batchOf(updates hostspec.Updates) Batch {
	return Batch{IDs: strings.Join(updates.IDs(), " "), Titles: updates.String()}
}

// patches is what the ledger derives about patching.
type patches struct {
	// requested holds the members that are to be patched, and busy those with a turn for a batch, or one unproved or failed.
	requested, busy sets.Set[record.Key]
	// proved has the updates that some node has proved. It is forgotten when the last request ends, and is not stored:
	// either way, one more node goes first.
	proved sets.Set[string]
	saved  map[string]record.PatchAttempt
}

func newPatches() patches {
	return patches{requested: sets.New[record.Key](), busy: sets.New[record.Key](), proved: sets.New[string]()}
}

func (l *Ledger) isProved(batch Batch) bool {
	return batch.IDs != "" && l.patches.proved.HasAll(strings.Fields(batch.IDs)...)
}

// triesUpdates reports whether a member is the one that goes first. A paused host's turn does not count while the
// host is untouched: it has to ask again before it goes on.
func (l *Ledger) triesUpdates(m Member) bool {
	has := m.Patch.Unproved != "" || m.Disruption.Patch != "" && !m.Paused
	return has && m.Patch.Failed == "" && !m.Deleting && !l.isProved(m.Batch)
}

// patchWait says why a host may not install its batch, if it may not.
func (l *Ledger) patchWait(key record.Key, now time.Time) Wait {
	m := l.members[key]
	switch closed := l.windowWait(m, now); {
	case l.status.PatchHalt != "":
		return wait(reason.RolloutHalted, "%s", l.status.PatchHalt)
	case l.unsaved != (reason.Cause{}):
		return wait(l.unsaved.Reason, "%s", l.unsaved.Message)
	case closed.Waits() && m.urgent() && !m.UrgentPatch && m.Disruption.Patch == "":
		// An urgent restart must not bring the updates along outside the window.
		return closed
	case l.isProved(m.Batch):
		return Wait{}
	}
	for other := range l.patches.busy {
		if trier := l.members[other]; other != key && l.triesUpdates(trier) {
			return l.waitForTrier(m, trier)
		}
	}
	return Wait{}
}

// PatchAnswer is what a host may do about its batch.
type PatchAnswer struct {
	Wait
	// Recorded says that it is stored that the host has the batch unproved.
	Recorded, Halted bool
}

func (l *Ledger) answerPatch(key record.Key, now time.Time) PatchAnswer {
	patch := l.members[key].Patch
	if patch.Run == "" {
		return PatchAnswer{}
	}
	saved, attempted := l.patches.saved[key.String()]
	return PatchAnswer{Wait: l.patchWait(key, now), Recorded: attempted && saved.Batch == cmp.Or(patch.Unproved, patch.Failed), Halted: l.status.PatchHalt != ""}
}

// followPatch notes what has become of a member's batch, and wakes the hosts that wait on that.
func (l *Ledger) followPatch(key record.Key, before, m Member) {
	if before.Patch.Run == "" && m.Patch.Run == "" {
		return
	}
	tried, halt := l.triesUpdates(before), l.status.PatchHalt
	l.followPatchAttempt(key.String(), m)
	if l.patches.requested.Len() == 0 {
		clear(l.patches.proved)
	}
	moved := !l.triesUpdates(m) || before.Stuck != m.Stuck || before.Paused != m.Paused || before.Unproved != m.Unproved
	if tried && moved || halt != l.status.PatchHalt {
		l.wake(l.patches.requested.UnsortedList()...)
	}
}

func (l *Ledger) followPatchAttempt(name string, m Member) {
	attempt, began := l.status.Patching[name]
	if began && (attempt.Batch != m.Patch.Unproved || m.Deleting) {
		switch {
		case attempt.Batch == m.Patch.Failed:
			l.haltPatching(fmt.Sprintf("%s failed. %s", cmp.Or(m.Node, name), m.PatchFailure))
		case attempt.Batch == m.Patch.Proved && l.status.PatchHalt == "":
			l.patches.proved.Insert(strings.Fields(attempt.IDs)...)
		case attempt.Batch != m.Patch.Proved && m.Deleting:
			l.haltPatching(fmt.Sprintf("%s went away before it had proved %s.", name, attempt.Titles))
		}
		delete(l.status.Patching, name)
		l.statusChanged()
	}
	if _, stands := l.status.Patching[name]; !stands && m.Patch.Unproved != "" && !m.Deleting {
		l.status.Patching[name] = record.PatchAttempt{Run: m.Patch.Run, Batch: m.Patch.Unproved, IDs: m.Batch.IDs, Titles: m.Batch.Titles}
		l.statusChanged()
	}
}

// haltPatching also makes every update unproved, so that after a resume one node goes first again.
func (l *Ledger) haltPatching(what string) {
	clear(l.patches.proved)
	l.status.PatchHalt = cmp.Or(l.status.PatchHalt, "Patching is halted until `oc winch resume`: "+what)
}

// findLostPatches catches up with what became of each batch while no operator was watching.
func (l *Ledger) findLostPatches() {
	missing := maps.Clone(l.status.Patching)
	for key, member := range l.members {
		if len(missing) > 0 || member.Patch.Unproved != "" {
			delete(missing, key.String())
			l.followPatchAttempt(key.String(), member)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(missing)) {
		l.followPatchAttempt(name, Member{Deleting: true})
	}
}

// savedPatches wakes the hosts whose attempt has been stored, or its end.
func (l *Ledger) savedPatches(saved map[string]record.PatchAttempt) {
	before := l.patches.saved
	l.patches.saved = saved
	if maps.Equal(before, saved) {
		return
	}
	for key := range l.patches.busy {
		if name := key.String(); before[name] != saved[name] {
			l.wake(key)
		}
	}
}
