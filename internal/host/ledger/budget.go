package ledger

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/statemachine"
)

// mostBlockersNamed keeps a message short.
const mostBlockersNamed = 3

// slotWait says why a host's node may not be closed, or stay closed, if it may not.
func (l *Ledger) slotWait(key record.Key, now time.Time) Wait {
	if refused := l.budgetWait(key, now); refused.Waits() {
		return refused
	}
	m := l.members[key]
	_, onTrial := l.trialScope(m.Pool)
	if m.Queue != statemachine.Upgrades || m.out() || onTrial || m.urgent() {
		return Wait{}
	}
	if _, upgrades := l.nextInLine(m.Pool); !slices.Contains(upgrades, key) {
		return l.waitForTurn(m.Pool)
	}
	return Wait{}
}

// budgetWait holds a host against its pool's window and budget.
func (l *Ledger) budgetWait(key record.Key, now time.Time) Wait {
	m := l.members[key]
	// Work on a node that is out and empty costs no pod its place. But a broken node may come back during a
	// maintenance, and would then be kept out, so that takes a slot.
	harmless := m.Empty && (m.Cordoned || m.Broken && !m.Maintenance)
	started := m.Disruption.Slot && (!m.Open || m.Disruption.Begun())
	if closed := l.windowWait(m, now); closed.Waits() && !started && !m.urgent() && (!harmless || !m.Broken) {
		return closed
	}
	// A budget that has shrunk only because the pool is lost ends no maintenance.
	if harmless || started && m.Maintenance && l.lostWait(m.Pool).Waits() {
		return Wait{}
	}
	out := l.pool(m.Pool).out
	others := len(out)
	if out.Has(key) {
		others--
	}
	if m.Broken {
		// Broken nodes would otherwise wait for each other for ever.
		others = 0
		for other := range out {
			if other != key && l.members[other].Disruption.Slot {
				others++
			}
		}
	}
	if others >= l.limit(m.Pool) {
		return l.waitForTurn(m.Pool)
	}
	return Wait{}
}

func (l *Ledger) windowWait(m Member, now time.Time) Wait {
	if lost := l.lostWait(m.Pool); lost.Waits() {
		return lost
	}
	if opening, closed := l.policy(m.Pool).Window.Next(now); closed {
		return wait(reason.WaitingForWindow, "No drain starts before the maintenance window opens at %s.", opening.Format(time.RFC3339)).until(opening)
	}
	return Wait{}
}

// lostWait stands in for the window of a pool that is missing or invalid: nobody knows when that opens.
func (l *Ledger) lostWait(name string) Wait {
	switch goal, exists := l.goal.Pools[name]; {
	case !exists:
		return wait(reason.PoolMissing, "%s", PoolMissing(name).Message)
	case goal.Invalid:
		return wait(goal.Problem.Reason, "%s", goal.Problem.Message)
	default:
		return Wait{}
	}
}

// policy gives a pool that is missing or invalid the narrowest budget.
func (l *Ledger) policy(name string) Policy { return l.goal.Pools[name].Policy }

// limit is a pool's budget as a count. A percentage is rounded down, to no less than one.
func (l *Ledger) limit(name string) int {
	budget := l.policy(name).MaxUnavailable
	// It was checked when it was read.
	limit, _ := intstr.GetScaledValueFromIntOrPercent(&budget, l.pool(name).size, false)
	return max(limit, 1)
}

// waitForTurn reads the same whoever has the turn just now: every new message is a write for each waiting host.
func (l *Ledger) waitForTurn(name string) Wait {
	setting, budget, blockers := "--max-unavailable", l.policy(name).MaxUnavailable, l.pool(name).blockers
	if name != names.DefaultPool || l.status.DefaultDeclared {
		setting = "the pool " + name
	}
	return Wait{Reason: reason.WaitingForSlot, explain: func() string {
		message := fmt.Sprintf("Waiting its turn: %s allows %s out of service at a time, and a new revision goes to one node first.", setting, budget.String())
		if blockers != "" {
			message += fmt.Sprintf(" Held up by %s: see the state there. A node that is down or cordoned stops counting after `oc winch pause NODE`.", blockers)
		}
		return message
	}}
}

// blockers names the nodes that use up a pool's budget and will not soon free it.
func (l *Ledger) blockers(name string) string {
	var stuck, unavailable []string
	for key := range l.pool(name).out {
		if m := l.members[key]; m.Stuck {
			stuck = append(stuck, m.Node)
		} else if m.Disruption.Phase == "" {
			unavailable = append(unavailable, m.Node)
		}
	}
	// A node that is down for a moment is named only if it is in the way.
	if len(stuck)+len(unavailable) >= l.limit(name) {
		stuck = append(stuck, unavailable...)
	}
	slices.Sort(stuck)
	return strings.Join(stuck[:min(len(stuck), mostBlockersNamed)], ", ")
}

// nextInLine gives the waiting hosts that the free slots of a pool are for. Administrators' requests go first,
// and among those the urgent ones.
func (l *Ledger) nextInLine(name string) (requests, upgrades []record.Key) {
	p := l.pool(name)
	p.requests = slices.DeleteFunc(p.requests, func(key record.Key) bool {
		m := l.members[key]
		return m.Queue != statemachine.Requests || m.Pool != name
	})
	// The others may be waiting for the window, and would not take the slot that they are woken for.
	urgent := slices.DeleteFunc(slices.Clone(p.requests), func(key record.Key) bool { return !l.members[key].urgent() })
	p.requests = append(urgent, slices.DeleteFunc(p.requests, func(key record.Key) bool { return l.members[key].urgent() })...)
	free := max(l.limit(name)-len(p.out), 0)
	requests = p.requests[:min(free, len(p.requests))]
	return requests, p.upgrades[:min(free-len(requests), len(p.upgrades))]
}

// dispatch wakes the hosts that a change in a pool's budget concerns, and only those, so that the cost of a turn
// does not grow with the queue.
func (l *Ledger) dispatch(name string) {
	p := l.pool(name)
	requests, upgrades := l.nextInLine(name)
	l.wake(requests...)
	l.wake(upgrades...)
	for key := range p.out {
		if m := l.members[key]; m.Queue != statemachine.NotQueued || m.Disruption.Revocable() && len(p.out) > l.limit(name) {
			l.wake(key)
		}
	}
	if blockers := l.blockers(name); blockers != p.blockers {
		p.blockers = blockers
		l.wake(p.requests...)
		l.wake(p.upgrades...)
	}
}
