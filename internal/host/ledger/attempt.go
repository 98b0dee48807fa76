package ledger

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/statemachine"
)

// followAttempt notes a host that begins to take its target, proves it, fails on it or vanishes. It reports whether
// that changes what other hosts may do.
func (l *Ledger) followAttempt(key record.Key, m Member, now time.Time) (news bool) {
	target := l.target(m.Pool)
	taking := target != "" && m.Taking() == target && !m.Deleting
	if !taking && len(l.status.Taking) == 0 {
		return false
	}
	name := key.String()
	attempt, began := l.status.Taking[name]
	switch {
	case !began && taking:
		l.status.Taking[name] = record.Attempt{Pool: m.Pool, From: m.Revision, To: target}
		l.endSoak(m.Pool, now)
		l.statusChanged()
		return false
	case !began, m.Taking() == attempt.To && !m.Deleting:
		return false
	case m.Failed == attempt.To:
		l.fail(attempt, fmt.Sprintf("%s failed on %s. %s", cmp.Or(m.Node, name), l.describe(attempt), m.Failure))
		news = true
	case m.Revision == attempt.To:
		news = l.prove(attempt.Pool, now)
	case m.Deleting:
		l.lose(name, attempt)
		news = true
	}
	delete(l.status.Taking, name)
	l.statusChanged()
	return news
}

// Recall gives the revision or the batch that a host was last known to be proving. It is for one whose record was lost.
func (l *Ledger) Recall(key record.Key) statemachine.Progress {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.recall(key)
}

func (l *Ledger) recall(key record.Key) statemachine.Progress {
	revision, patch := l.status.Taking[key.String()].To, l.status.Patching[key.String()]
	progress := statemachine.Progress{Patch: statemachine.Patch{Run: patch.Run, Unproved: patch.Batch}}
	switch {
	case revision != "":
		progress.Disruption = statemachine.Disruption{Phase: statemachine.Proving, Revision: revision, HadNode: true}
	case patch.Batch != "":
		progress.Disruption = statemachine.Disruption{Phase: statemachine.Proving, Patch: patch.Batch}
	}
	return progress
}

// findLost catches up with what became of each attempt while no operator was watching.
func (l *Ledger) findLost(now time.Time) {
	missing := maps.Clone(l.status.Taking)
	for key, member := range l.members {
		if len(missing) > 0 {
			delete(missing, key.String())
		}
		l.followAttempt(key, member, now)
	}
	for _, name := range slices.Sorted(maps.Keys(missing)) {
		l.lose(name, missing[name])
		delete(l.status.Taking, name)
	}
}

// lose halts the rollout for a host that has vanished. A health check deletes the very Machines that a revision
// breaks, and each deletion would otherwise free the way for the next victim.
func (l *Ledger) lose(name string, attempt record.Attempt) {
	l.fail(attempt, fmt.Sprintf("%s went away before it had proved %s.", name, l.describe(attempt)))
}

func (l *Ledger) describe(attempt record.Attempt) string {
	switch {
	case shared(attempt.From) == shared(attempt.To):
		return fmt.Sprintf("the new settings of the pool %s", attempt.Pool)
	case l.status.Target.Payload != l.status.ProvedPayload:
		return fmt.Sprintf("the payload %.8s (kubelet %s)", l.status.Target.Payload, l.status.KubeletVersion)
	default:
		return fmt.Sprintf("the revision %.8s of the nodes' programs and settings", attempt.To)
	}
}

// fail halts what the attempt was trying, and makes it unproved, so that after a resume one node tries it again.
func (l *Ledger) fail(attempt record.Attempt, what string) {
	status, pool := &l.status, l.status.Pools[attempt.Pool]
	sharedIsNew, ownIsNew := shared(attempt.From) != shared(attempt.To), own(attempt.From) != own(attempt.To)
	// A shared part that other hosts have proved is not blamed along with settings that none has.
	excused := status.Proved == shared(attempt.To) && ownIsNew && own(pool.Proved) != own(attempt.To)
	halt := record.Halt{Pool: attempt.Pool, Revision: attempt.To, Shared: sharedIsNew && !excused, Own: ownIsNew}
	if _, already := l.halt(attempt.Pool); already {
		return
	}
	advice := "Undo the change, or run `oc winch resume` to try it on one node again."
	if halt.Shared && status.Target.Payload != status.ProvedPayload {
		advice = "New hosts will fail to join until the previous payload image is back. Put it back, or run `oc winch resume` to try again."
	}
	// The host's own words come last, where cutting the message short loses the least.
	halt.Message = fmt.Sprintf("The rollout is halted. %s %s", advice, what)
	status.Halts = append(status.Halts, halt)
	if halt.Shared && status.Proved == shared(attempt.To) {
		status.Proved = ""
	}
	if pool.Proved == attempt.To {
		pool.Proved, pool.SoakFrom = attempt.From, time.Time{}
		status.Pools[attempt.Pool] = pool
	}
}

// halt gives the halt that stops a pool, if any does.
func (l *Ledger) halt(pool string) (record.Halt, bool) { return l.status.HaltOf(pool) }

// prove notes that a joined host of a pool has proved its target, and reports whether it is the first to.
func (l *Ledger) prove(name string, now time.Time) (first bool) {
	pool := l.status.Pools[name]
	if _, halted := l.halt(name); halted || pool.Proved == pool.Revision && l.status.Proved == shared(pool.Revision) {
		return false
	}
	if l.soaksAlone(name) {
		pool.SoakFrom, pool.SoakAfter = now, pool.Proved
	}
	pool.Proved = pool.Revision
	l.status.Pools[name] = pool
	l.status.Proved, l.status.ProvedPayload = shared(pool.Revision), l.status.Target.Payload
	l.proofChanged()
	return true
}

// followPool reports whether a change to a member has started, finished or upset its pool's part of the rollout.
func (l *Ledger) followPool(before, m Member, now time.Time) (news bool) {
	if before.Down != m.Down && l.followSoak(m, now) {
		return true
	}
	if before.active() == m.active() && before.Revision == m.Revision && before.Maintenance == m.Maintenance && before.Pool == m.Pool {
		return false
	}
	if before.active() && before.Pool != m.Pool {
		return true
	}
	p, stored := l.pool(m.Pool), l.status.Pools[m.Pool]
	unproved := stored.Proved != stored.Revision || l.status.Proved != shared(stored.Revision)
	return p.able == 0 && unproved || p.behindShared == 0 && stored.FinishedAt.IsZero() || p.size == 0 || !stored.SoakFrom.IsZero()
}

// review draws what follows from the counts: which pools have finished, and which targets only new hosts can prove.
func (l *Ledger) review(now time.Time) {
	for name, stored := range l.status.Pools {
		p := l.pool(name)
		if _, wanted := l.goal.Pools[name]; !wanted && p.size == 0 && !l.haltsFleet(name) {
			delete(l.status.Pools, name)
			continue
		}
		if p.current > 0 && p.able == 0 && (l.status.Proved == shared(stored.Revision) || !l.anyAble()) {
			l.prove(name, now)
			stored = l.status.Pools[name]
		}
		if !stored.SoakFrom.IsZero() && p.lagging == 0 {
			stored.SoakFrom = time.Time{}
		}
		if !stored.SoakFrom.IsZero() && p.current == 0 {
			// The node that was soaking has been scaled away, so another must start over.
			stored.Proved, stored.SoakFrom = stored.SoakAfter, time.Time{}
		}
		if p.behindShared == 0 && p.currentShared > 0 && stored.FinishedAt.IsZero() {
			stored.FinishedAt = now
		}
		l.status.Pools[name] = stored
	}
	l.statusChanged()
}
