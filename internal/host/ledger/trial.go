package ledger

import (
	"time"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/reason"
)

// wholeFleet is the scope of the trial of a change that pools share. The scope of any other is its pool's name.
const wholeFleet = ""

// revisionWait says why a host may not take its pool's target, if it may not.
func (l *Ledger) revisionWait(key record.Key, now time.Time) Wait {
	m := l.members[key]
	if held := l.poolWait(m.Pool, now); held.Waits() {
		return held
	}
	// An urgent drain must not bring a new revision along outside the window.
	if closed := l.windowWait(m, now); closed.Waits() && m.urgent() && !m.trying() {
		return closed
	}
	scope, onTrial := l.trialScope(m.Pool)
	if !onTrial {
		return Wait{}
	}
	if other, found := l.otherTrier(key, m.Pool); found {
		return l.waitForTrier(m, l.members[other])
	}
	if l.triesFor(m, m.Pool) || l.costs != nil && l.elect(scope, now) == key {
		return Wait{}
	}
	if opening := l.windowWait(m, now); opening.Waits() {
		return opening
	}
	return l.waitForTurn(m.Pool)
}

// waitForTrier names the host that goes first only if it will not soon be done.
func (l *Ledger) waitForTrier(m, trier Member) Wait {
	if trier.Stuck || trier.Paused || trier.Unproved != "" {
		return wait(reason.WaitingForSlot, "Waiting for %s, which tries this change first, to prove it: see the state there.", trier.Node)
	}
	return l.waitForTurn(m.Pool)
}

// poolWait says why no host of a pool may take its target, if none may.
func (l *Ledger) poolWait(name string, now time.Time) Wait {
	goal, lost := l.goal.Pools[name], l.lostWait(name)
	halt, halted := l.halt(name)
	switch {
	case halted:
		return wait(reason.RolloutHalted, "%s", halt.Message)
	case l.unsaved != (reason.Cause{}):
		return wait(l.unsaved.Reason, "%s", l.unsaved.Message)
	case lost.Waits():
		return lost
	case goal.Problem != (reason.Cause{}):
		return wait(goal.Problem.Reason, "%s", goal.Problem.Message)
	case goal.Paused:
		return wait(reason.PoolPaused, "The pool %s holds its changes. To go on, set its spec.rollout.paused to false.", name)
	}
	if first := l.predecessorWait(name, now); first.Waits() {
		return first
	}
	return l.soakWait(name, now)
}

// trialScope says among which hosts only one may have a pool's target, for as long as that is unproved.
func (l *Ledger) trialScope(name string) (scope string, onTrial bool) {
	pool := l.status.Pools[name]
	if l.status.Proved != shared(pool.Revision) {
		return wholeFleet, true
	}
	return name, own(pool.Proved) != own(pool.Revision) || l.soaksAlone(name)
}

// otherTrier finds another host that is trying what is unproved of a pool's target.
func (l *Ledger) otherTrier(key record.Key, pool string) (first record.Key, found bool) {
	for other := range l.trying {
		if other != key && l.triesFor(l.members[other], pool) && (!found || other.Compare(first) < 0) {
			first, found = other, true
		}
	}
	return first, found
}

// triesFor reports whether a host tries the target of a pool, or an unproved part of it: the other part may have
// changed since the host began.
func (l *Ledger) triesFor(m Member, name string) bool {
	pool := l.status.Pools[name]
	for _, tried := range m.tries() {
		sharedPart := shared(tried) == shared(pool.Revision) && shared(tried) != l.status.Proved
		ownPart := own(tried) == own(pool.Revision) && own(tried) != own(pool.Proved)
		if tried != "" && (sharedPart || m.Pool == name && (ownPart || tried == pool.Revision)) {
			return true
		}
	}
	return false
}

// elect chooses who is next to try the change of a scope: the first in the order of turns among those that can
// start now. If none can have a slot it is the first of all, since the change may need none.
func (l *Ledger) elect(scope string, now time.Time) record.Key {
	canStart := func(key record.Key) bool { return !l.budgetWait(key, now).Waits() }
	last, chosen := l.elected[scope]
	if chosen && l.eligible(last, scope, now) && canStart(last) {
		return last
	}
	var best record.Key
	var found, bestStarts bool
	for key := range l.members {
		if !l.eligible(key, scope, now) {
			continue
		}
		starts := canStart(key)
		if !found || starts && !bestStarts || starts == bestStarts && l.compareTurns(key, best) < 0 {
			best, found, bestStarts = key, true, starts
		}
	}
	if l.elected[scope] = best; found && best != last {
		l.wake(best)
	}
	return best
}

func (l *Ledger) eligible(key record.Key, scope string, now time.Time) bool {
	m, known := l.members[key]
	free := known && m.active() && !m.Maintenance && !m.Failing && (m.Disruption.Phase == "" || m.Disruption.Revocable())
	return free && l.behind(m) && (scope == wholeFleet || scope == m.Pool) && !l.poolWait(m.Pool, now).Waits()
}

// followElection finds another host for a trial when a member's change may have left it without one, and tells the
// waiting hosts when the one that they wait for gets stuck.
func (l *Ledger) followElection(key record.Key, before, m Member, now time.Time) {
	scope, onTrial := l.trialScope(m.Pool)
	if !onTrial {
		return
	}
	tried := before.trying() || m.trying()
	if tried && (before.Stuck != m.Stuck || before.Paused != m.Paused || before.Unproved != m.Unproved) {
		l.wakeBehind()
	}
	changed := tried || before.out() != m.out() || before.Failing != m.Failing || before.active() != m.active() ||
		before.Maintenance != m.Maintenance || before.Disruption != m.Disruption || before.Runs != m.Runs || before.Pool != m.Pool
	if _, taken := l.otherTrier(record.Key{}, m.Pool); !changed || taken || l.costs == nil {
		return
	}
	if elected := l.elect(scope, now); elected != key && elected != (record.Key{}) {
		l.wake(elected)
	}
}
