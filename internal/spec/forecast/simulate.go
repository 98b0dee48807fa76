package forecast

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/winch-operator/winch/internal/host/ledger"
	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/statemachine"
)

// turn is a host that has to ask the ledger.
type turn struct {
	Step
	key    record.Key
	member ledger.Member
	// revision is the one that it is to take, if any.
	revision string
	wait     ledger.Wait
}

// simulation plays the hosts' part against a real ledger. Its clock moves only when every host waits for a time.
type simulation struct {
	*ledger.Ledger
	start, now time.Time
	waiting    map[record.Key]*turn
	woken      sets.Set[record.Key]
}

// simulate gives each turn its round, or says what holds it.
func simulate(fleet record.Fleet, goal ledger.Goal, members map[record.Key]ledger.Member, pods map[string]int, turns []*turn, now time.Time) {
	s := simulation{Ledger: ledger.New(), start: now, now: now, waiting: map[record.Key]*turn{}, woken: sets.New[record.Key]()}
	s.OnHostChange(func(key record.Key) { s.woken.Insert(key) })
	s.Load(fleet, members)
	s.SetGoal(goal, now)
	costs := map[string]int{}
	maps.Copy(costs, pods)
	s.SetCosts(costs)

	var busy []*turn
	for _, t := range turns {
		if d := t.member.Disruption; d.Phase == statemachine.Proving && d.Revision == t.revision {
			busy = append(busy, t)
		} else {
			s.waiting[t.key] = t
		}
	}
	for round := 1; ; {
		if busy = append(busy, s.grantAll()...); len(busy) == 0 {
			if !s.advanceClock() {
				break
			}
			continue
		}
		for _, t := range busy {
			s.finish(t, round)
		}
		busy, round = nil, round+1
	}
	for _, t := range s.waiting {
		t.HeldBy = t.wait.Cause().Message
	}
}

func (s *simulation) grantAll() (granted []*turn) {
	for len(s.woken) > 0 {
		keys := slices.SortedFunc(maps.Keys(s.woken), record.Key.Compare)
		clear(s.woken)
		for _, key := range keys {
			if t := s.waiting[key]; t != nil && s.grant(t) {
				delete(s.waiting, key)
				granted = append(granted, t)
			}
		}
	}
	return granted
}

func (s *simulation) grant(t *turn) bool {
	answer := s.Ask(t.key, t.revision, s.now)
	switch {
	case t.revision != "" && answer.Revision.Waits():
		t.wait = answer.Revision
	case t.Drain && answer.Slot.Waits():
		t.wait = answer.Slot
	default:
		t.member.Queue = statemachine.NotQueued
		t.member.Disruption = statemachine.Disruption{Phase: statemachine.Proving, Revision: t.revision, Slot: t.Drain}
		s.Update(t.key, t.member, s.now)
		return true
	}
	return false
}

func (s *simulation) finish(t *turn, round int) {
	if t.Round = round; s.now.After(s.start) {
		t.NotBefore = s.now
	}
	switch m := t.member; {
	case m.Leaving:
		s.Remove(t.key, s.now)
	case m.Maintenance:
		m.Disruption.Phase, m.Stuck = statemachine.Drained, true
		s.Update(t.key, m, s.now)
	default:
		if t.revision != "" {
			m.Revision, m.Runs, m.Unproved, m.Failed = t.revision, t.revision, "", ""
		}
		m.Disruption, m.Down, m.Broken = statemachine.Disruption{}, false, false
		s.Update(t.key, m, s.now)
	}
}

// advanceClock moves to the first moment that a host waits for, and reports whether there is one.
func (s *simulation) advanceClock() bool {
	var next time.Time
	for key, t := range s.waiting {
		if until := t.wait.Until; until.After(s.now) {
			s.woken.Insert(key)
			if next.IsZero() || until.Before(next) {
				next = until
			}
		}
	}
	if next.IsZero() {
		return false
	}
	s.now = next
	return true
}
