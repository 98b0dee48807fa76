package ledger

import (
	"fmt"
	"slices"
	"time"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/reason"
)

// predecessors gives the pools that take a shared change before a pool. An empty one stands for its own predecessors.
func (l *Ledger) predecessors(name string) []string {
	var found []string
	seen := []string{name}
	for next := slices.Clone(l.goal.Pools[name].After); len(next) > 0; next = next[1:] {
		other := next[0]
		if slices.Contains(seen, other) {
			continue
		}
		seen = append(seen, other)
		if goal, exists := l.goal.Pools[other]; exists && l.pool(other).size == 0 {
			next = append(next, goal.After...)
		} else {
			found = append(found, other)
		}
	}
	return found
}

// started reports whether some host of a pool has taken the shared part of its target.
func (l *Ledger) started(name string) bool {
	pool := l.status.Pools[name]
	if l.pool(name).behindShared == 0 || shared(pool.Proved) == shared(pool.Revision) {
		return true
	}
	for _, attempt := range l.status.Taking {
		if attempt.Pool == name {
			return true
		}
	}
	return false
}

// predecessorWait says which earlier pool a pool waits for, until it has started on the shared change.
func (l *Ledger) predecessorWait(name string, now time.Time) Wait {
	policy := l.goal.Pools[name].Policy
	if len(policy.After) == 0 || l.started(name) {
		return Wait{}
	}
	const waiting = "The pool %s takes this change first, and %s."
	for _, other := range l.predecessors(name) {
		goal, exists := l.goal.Pools[other]
		finished := l.status.Pools[other].FinishedAt
		switch down, anyDown := l.downOnTarget(other); {
		case !exists:
			return wait(reason.WaitingForPool, waiting, other, "it does not exist: create it, or take it out of spec.rollout.after of "+name)
		case finished.IsZero() && goal.Paused:
			return wait(reason.WaitingForPool, waiting, other, "it is paused")
		case finished.IsZero():
			return wait(reason.WaitingForPool, waiting, other, "has not finished: see `oc get windowspool "+other+"`")
		case anyDown:
			return wait(reason.WaitingForPool, waiting, other, "its node "+down+" is down: mend or pause that host")
		case now.Before(finished.Add(policy.Soak)):
			return soaking("in the pool "+other, finished.Add(policy.Soak))
		}
	}
	return Wait{}
}

// soaksAlone reports whether a pool's unproved target must run on its first node for a while before the others get it.
func (l *Ledger) soaksAlone(name string) bool {
	pool := l.status.Pools[name]
	if l.goal.Pools[name].Soak == 0 || pool.Proved == pool.Revision {
		return false
	}
	return own(pool.Proved) != own(pool.Revision) || shared(pool.Proved) == shared(pool.Revision) || len(l.predecessors(name)) == 0
}

func (l *Ledger) soakWait(name string, now time.Time) Wait {
	from := l.status.Pools[name].SoakFrom
	if from.IsZero() {
		return Wait{}
	}
	if end := from.Add(l.goal.Pools[name].Soak); now.Before(end) {
		return soaking("on the first node of the pool "+name, end)
	}
	if down, anyDown := l.downOnTarget(name); anyDown {
		return wait(reason.Soaking, "The node %s, on which this change was to soak, is down: mend or pause that host.", down)
	}
	return Wait{}
}

func soaking(where string, end time.Time) Wait {
	return wait(reason.Soaking, "This change runs %s until %s before it goes on.", where, end.UTC().Format(time.RFC3339)).until(end)
}

// endSoak is for a pool whose next host is taking the change.
func (l *Ledger) endSoak(name string, now time.Time) {
	if pool := l.status.Pools[name]; !pool.SoakFrom.IsZero() && !l.soakWait(name, now).Waits() {
		pool.SoakFrom = time.Time{}
		l.status.Pools[name] = pool
	}
}

// witness reports whether a host's health speaks for or against the change that is soaking in its pool.
func (l *Ledger) witness(m Member) bool {
	target := l.target(m.Pool)
	runsIt := m.Revision == target || l.status.Pools[m.Pool].SoakFrom.IsZero() && shared(m.Revision) == shared(target)
	return m.active() && runsIt && m.Disruption.Phase == ""
}

func (l *Ledger) downOnTarget(name string) (node string, found bool) {
	for key := range l.pool(name).out {
		if m := l.members[key]; m.Down && l.witness(m) && (!found || m.Node < node) {
			node, found = m.Node, true
		}
	}
	return node, found
}

// followSoak halts a change whose node goes down while it soaks there. It reports whether any host waits on that node.
func (l *Ledger) followSoak(m Member, now time.Time) (watched bool) {
	if !l.witness(m) {
		return false
	}
	pool := l.status.Pools[m.Pool]
	failed := record.Attempt{Pool: m.Pool, From: pool.SoakAfter, To: pool.Revision}
	watched = !pool.SoakFrom.IsZero()
	inTime := watched && now.Before(pool.SoakFrom.Add(l.goal.Pools[m.Pool].Soak))
	for name, follower := range l.goal.Pools {
		if pool.FinishedAt.IsZero() || len(follower.After) == 0 || l.started(name) || !slices.Contains(l.predecessors(name), m.Pool) {
			continue
		}
		watched = true
		if !inTime && now.Before(pool.FinishedAt.Add(follower.Soak)) {
			inTime, failed.From = true, Revision("", own(pool.Revision))
		}
	}
	if m.Down && inTime {
		l.fail(failed, fmt.Sprintf("%s went down while %s was soaking there.", m.Node, l.describe(failed)))
	}
	return watched
}
