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

// ciAndWeb is a ledger with one host in each of two pools, on the proved revision "old".
type ciAndWeb struct {
	*ledger.Ledger
	ci, web record.Key
	now     time.Time
}

func newCIAndWeb() ciAndWeb {
	l := ciAndWeb{ledger.New(), record.Key{Name: "ci"}, record.Key{Name: "web"}, time.Now()}
	l.Load(record.Fleet{}, map[record.Key]ledger.Member{l.ci: onOld("ci"), l.web: onOld("web")})
	l.aim("old", map[string]ledger.PoolGoal{"ci": {Revision: "old"}, "web": {Revision: "old"}})
	return l
}

func onOld(pool string) ledger.Member {
	return ledger.Member{Node: pool, Pool: pool, Joined: true, Runs: "old", Progress: statemachine.Progress{Revision: "old"}}
}

func (l ciAndWeb) aim(shared string, pools map[string]ledger.PoolGoal) {
	l.SetGoal(ledger.Goal{Common: ledger.Common{Revision: shared}, Pools: pools}, l.now)
	l.SetCosts(map[string]int{})
}

func TestAPoolThatCanTakeNoRevisionHoldsOnlyItsFollowers(t *testing.T) {
	l, stuck := newCIAndWeb(), ledger.PoolGoal{Problem: reason.SetupScriptMissing.Because("No script.")}
	l.aim("new", map[string]ledger.PoolGoal{"ci": stuck, "web": {Revision: "new", Policy: ledger.Policy{After: []string{"ci"}}}})
	assert.Equal(t, reason.WaitingForPool, l.Ask(l.web, "new", l.now).Revision.Reason)

	l.aim("new", map[string]ledger.PoolGoal{"ci": stuck, "web": {Revision: "new"}})
	assert.False(t, l.Ask(l.web, "new", l.now).Revision.Waits(), "the trial went to a host that cannot take it")
}

func TestAHaltOutlastsThePoolWhereItBeganAndEndsWithItsRevision(t *testing.T) {
	l := newCIAndWeb()
	l.aim("new", map[string]ledger.PoolGoal{"ci": {Revision: "new"}, "web": {Revision: "new"}})
	trying := onOld("ci")
	trying.Disruption = statemachine.Disruption{Phase: statemachine.Proving, Revision: "new", Slot: true}
	l.Update(l.ci, trying, l.now)
	l.Remove(l.ci, l.now)
	for range 2 {
		l.aim("new", map[string]ledger.PoolGoal{"web": {Revision: "new"}})
		assert.Equal(t, reason.RolloutHalted, l.Ask(l.web, "new", l.now).Revision.Reason)
	}
	l.aim("old", map[string]ledger.PoolGoal{"web": {Revision: "old"}})
	assert.Empty(t, l.Status().Halts)
}

func TestTheCommonGoalCanBeReadBack(t *testing.T) {
	saturdays, err := window.Parse("0 2 * * SAT", time.Hour)
	require.NoError(t, err)
	common := ledger.Common{Revision: "new", Defaults: ledger.Policy{MaxUnavailable: intstr.FromString("25%"), Window: saturdays}, DefaultDeclared: true}
	l := newCIAndWeb()
	l.SetGoal(ledger.Goal{Common: common}, l.now)
	stored, _ := record.ParseFleet(l.Status().Data())
	assert.Equal(t, common, ledger.GoalOf(stored).Common)
}
