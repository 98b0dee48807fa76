package ledger

import (
	"fmt"
	"time"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/statemachine"
)

// Wait is why a host may not do something yet. Its zero value lets the host go ahead.
type Wait struct {
	Reason reason.Reason
	// Until is when the wait ends, if that is only a matter of time.
	Until time.Time
	// explain is put off, because most waits are never shown.
	explain func() string
}

// Waits reports whether the host must wait.
func (w Wait) Waits() bool { return w.explain != nil }

// Cause gives the wait with its message.
func (w Wait) Cause() reason.Cause {
	if !w.Waits() {
		return reason.Cause{}
	}
	return reason.Cause{Reason: w.Reason, Message: w.explain()}
}

func wait(why reason.Reason, format string, args ...any) Wait {
	return Wait{Reason: why, explain: func() string { return fmt.Sprintf(format, args...) }}
}

func (w Wait) until(moment time.Time) Wait {
	w.Until = moment
	return w
}

// Answer is what a host may do just now. It is woken when that changes, but for the passing of time.
type Answer struct {
	Revision, Slot Wait
	// Recorded says that it is stored that the host is taking its target.
	Recorded bool
	Patch    PatchAnswer
}

// Permit gives the answer as the state machine takes it.
func (a Answer) Permit() statemachine.Permit {
	return statemachine.Permit{
		Revision: !a.Revision.Waits(), RevisionWait: a.Revision.Reason, Recorded: a.Recorded,
		Slot: !a.Slot.Waits(), SlotWait: a.Slot.Reason,
		Patch: statemachine.PatchPermit{Install: !a.Patch.Waits(), Wait: a.Patch.Reason, Recorded: a.Patch.Recorded, Halted: a.Patch.Halted},
	}
}

// Ask says whether a host may take a target, and whether its node may be closed. It promises nothing: Grant does.
func (l *Ledger) Ask(key record.Key, target string, now time.Time) Answer {
	l.mu.Lock()
	defer l.mu.Unlock()
	m := l.members[key]
	if !m.Joined {
		return Answer{}
	}
	answer := Answer{Slot: l.slotWait(key, now), Recorded: m.Taking() != "" && l.saved[key.String()].To == m.Taking()}
	answer.Patch = l.answerPatch(key, now)
	switch {
	case target != l.target(m.Pool):
		// The host's pass and the ledger learn of a new target a moment apart.
		answer.Revision = l.waitForTurn(m.Pool)
	case target != m.Revision || target != m.Runs:
		answer.Revision = l.revisionWait(key, now)
	}
	return answer
}
