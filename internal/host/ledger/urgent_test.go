package ledger_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/winch-operator/winch/internal/host/ledger"
	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/internal/rules/window"
	"github.com/winch-operator/winch/statemachine"
)

func TestAnUrgentRequestPassesTheWindowAndNothingElse(t *testing.T) {
	noon := time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)
	nightly, err := window.Parse("0 2 * * *", time.Hour)
	require.NoError(t, err)
	l := ledger.New()
	l.Load(record.Fleet{Rollout: record.Rollout{Proved: "new", Pools: map[string]record.Pool{"web": {Revision: "new", Proved: "new"}}}}, nil)
	l.SetGoal(ledger.Goal{Pools: map[string]ledger.PoolGoal{
		"web": {Revision: "new", Policy: ledger.Policy{MaxUnavailable: intstr.FromInt32(1), Window: nightly}},
	}}, noon)
	enter := func(name string, m ledger.Member) ledger.Answer {
		m.Node, m.Pool, m.Joined, m.Revision, m.Runs = name, "web", true, "old", "old"
		l.Update(record.Key{Name: name}, m, noon)
		return l.Ask(record.Key{Name: name}, "new", noon)
	}

	assert.Equal(t, reason.WaitingForWindow, enter("a", ledger.Member{Queue: statemachine.Requests}).Slot.Reason)
	assert.Equal(t, reason.WaitingForWindow, enter("b", ledger.Member{Urgent: true, Leaving: true}).Slot.Reason, "a removal is not urgent")
	answer := enter("c", ledger.Member{Urgent: true, Queue: statemachine.Upgrades})
	assert.False(t, answer.Slot.Waits(), "it does not queue behind hosts that wait for the window")
	assert.Equal(t, reason.WaitingForWindow, answer.Revision.Reason)

	enter("d", ledger.Member{Down: true})
	assert.Equal(t, reason.WaitingForSlot, enter("c", ledger.Member{Urgent: true, Queue: statemachine.Requests}).Slot.Reason)
	var woken []string
	l.OnHostChange(func(key record.Key) { woken = append(woken, key.Name) })
	woken = nil
	enter("d", ledger.Member{})
	assert.Contains(t, woken, "c", "the freed slot goes to the host that can use it")
}
