package ledger

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/statemachine"
)

var noon = time.Date(2027, time.January, 1, 12, 0, 0, 0, time.UTC)

type trait func(*Member)

func down(m *Member)        { m.Down = true }
func broken(m *Member)      { m.Down, m.Broken = true, true }
func cordoned(m *Member)    { m.Cordoned, m.Open = true, false }
func empty(m *Member)       { m.Empty = true }
func paused(m *Member)      { m.Paused = true }
func leaving(m *Member)     { m.Leaving = true }
func joining(m *Member)     { m.Joined, m.Down = false, true }
func queued(m *Member)      { m.Queue = statemachine.Requests }
func maintenance(m *Member) { m.Maintenance = true }
func upgraded(m *Member)    { m.Revision, m.Runs = "new", "new" }
func newAgent(m *Member)    { m.Agent = "new agent" }
func failed(m *Member)      { m.Failed, m.Failure = "new", "The kubelet exits." }

var slot, draining, proving = turn(statemachine.Granted, ""), turn(statemachine.Granted, "new"), turn(statemachine.Proving, "new")

func turn(phase statemachine.Phase, revision string) trait {
	return func(m *Member) {
		m.Disruption, m.Open = statemachine.Disruption{Phase: phase, Revision: revision, Slot: true}, false
	}
}

func key(name string) record.Key { return record.Key{Name: name} }

// fleet has the hosts a, b, c and so on, which have proved the revision "old".
type fleet struct {
	*Ledger
	policy Policy
	woken  []record.Key
}

func fleetOf(size int, budget string) *fleet {
	f := &fleet{Ledger: New(), policy: Policy{MaxUnavailable: intstr.Parse(budget)}}
	f.OnHostChange(func(key record.Key) { f.woken = append(f.woken, key) })
	f.Load(record.Fleet{}, nil)
	for i := range size {
		f.set(string(rune('a' + i)))
	}
	return f.release("old", "old agent")
}

func (f *fleet) release(revision, agent string) *fleet {
	f.SetGoal(Goal{Target: record.Applied{Agent: agent}, Pools: map[string]PoolGoal{names.DefaultPool: {Policy: f.policy, Revision: revision}}}, noon)
	f.SetCosts(map[string]int{})
	return f
}

func (f *fleet) set(name string, traits ...trait) *fleet {
	m := Member{Node: name, Pool: names.DefaultPool, Progress: statemachine.Progress{Revision: "old"}, Runs: "old", Agent: "old agent", Joined: true, Open: true}
	for _, trait := range traits {
		trait(&m)
	}
	f.Update(key(name), m, noon)
	return f
}

func (f *fleet) ask(name string) Answer { return f.Ask(key(name), f.target(names.DefaultPool), noon) }

func rollingOut(size int) *fleet { return fleetOf(size, "3").release("new", "old agent") }

func TestWhoMayHaveASlot(t *testing.T) {
	scaledUp := fleetOf(16, "25%").set("b", slot)
	for name := 'e'; name <= 'p'; name++ {
		scaledUp.set(string(name), joining)
	}
	for name, test := range map[string]struct {
		fleet *fleet
		may   bool
	}{
		"all are well":                      {fleetOf(2, "1"), true},
		"another holds the slot":            {fleetOf(2, "1").set("b", slot), false},
		"another is down":                   {fleetOf(2, "1").set("b", down), false},
		"another is down but paused":        {fleetOf(2, "1").set("b", down, paused), true},
		"another is down and leaving":       {fleetOf(2, "1").set("b", down, leaving), true},
		"someone has drained the others":    {fleetOf(3, "2").set("b", cordoned, empty).set("c", cordoned, empty), false},
		"someone has drained it too":        {fleetOf(2, "1").set("a", cordoned, empty).set("b", cordoned), true},
		"it is cordoned and runs pods":      {fleetOf(2, "1").set("a", cordoned).set("b", cordoned), false},
		"it is broken, as is another":       {fleetOf(2, "1").set("a", broken).set("b", broken), true},
		"it is broken, another has a slot":  {fleetOf(2, "1").set("a", broken).set("b", slot), false},
		"half of four":                      {fleetOf(4, "50%").set("b", slot), true},
		"half of three":                     {fleetOf(3, "50%").set("b", slot), false},
		"a tenth of one":                    {fleetOf(1, "10%"), true},
		"a quarter of four and twelve more": {scaledUp, false},
	} {
		t.Run(name, func(t *testing.T) {
			next := statemachine.Progress{Revision: "old", Disruption: statemachine.Disruption{Phase: statemachine.Granted, Slot: true}}
			_, granted := test.fleet.Grant(key("a"), next, noon)
			require.Equal(t, test.may, granted)
		})
	}
}

func TestWhoMayTakeARevision(t *testing.T) {
	without := func(f *fleet, name string) *fleet { f.Remove(key(name), noon); return f }
	for name, test := range map[string]struct {
		fleet *fleet
		want  reason.Reason
	}{
		"it is first in line":                  {rollingOut(2), ""},
		"another has the turn":                 {rollingOut(2).set("b", draining), reason.WaitingForSlot},
		"another is paused before it took it":  {rollingOut(2).set("b", draining, paused), ""},
		"another is paused after it took it":   {rollingOut(2).set("b", proving, paused), reason.WaitingForSlot},
		"another has proved it":                {rollingOut(3).set("b", proving).set("b", upgraded).set("c", proving), ""},
		"another has failed on it":             {rollingOut(2).set("b", proving).set("b", failed), reason.RolloutHalted},
		"another vanished on it":               {without(rollingOut(2).set("b", proving), "b"), reason.RolloutHalted},
		"another vanished while only draining": {without(rollingOut(2).set("b", draining), "b"), ""},
		"maintenance is no trial":              {rollingOut(2).set("b", slot, maintenance), ""},
		"nor does it end one":                  {rollingOut(2).set("b", proving, down, maintenance), reason.WaitingForSlot},
		"another has the pool's own part of it": {
			fleetOf(2, "3").release("old/own", "").set("b", turn(statemachine.Proving, "old/own")).release("new/own", ""), reason.WaitingForSlot},
	} {
		t.Run(name, func(t *testing.T) { require.Equal(t, test.want, test.fleet.ask("a").Revision.Reason) })
	}
}

func TestHaltNamesItsCauseAndStandsUntilThatIsReplacedOrResumed(t *testing.T) {
	halted := func() *fleet { return rollingOut(2).set("b", proving).set("b", failed) }
	f := halted()
	message := f.Status().Halt()
	require.Contains(t, message, "b failed on")
	require.Contains(t, message, "The kubelet exits.")
	f.release("new", "broken agent").AgentFailed(key("a"), "")
	require.NotZero(t, f.AgentHalt())
	require.Equal(t, message, f.release("new", "mended").Status().Halt(), "a new agent lifts only the agent's halt")
	require.Empty(t, halted().release("old", "old agent").Status().Halt())
	f.Resume(noon)
	require.Empty(t, f.Status().Halt())
}

func TestHaltOnTheWayBackToAProvedRevisionEndsWithANewTarget(t *testing.T) {
	f := fleetOf(2, "1").set("b", turn(statemachine.Proving, "old")).set("b", func(m *Member) { m.Failed = "old" })
	require.NotEmpty(t, f.Status().Halt())
	require.Empty(t, f.release("new", "old agent").Status().Halt())
}

func TestSuccessorMissesAHostThatVanishedMeanwhile(t *testing.T) {
	f := &fleet{Ledger: New()}
	f.Load(rollingOut(2).set("b", proving).Status(), nil)
	require.Contains(t, f.set("a").release("new", "old agent").ask("a").Revision.Cause().Message, "machine/b went away")
}

func TestSuccessorKeepsTheTrialOfAHostWhoseRecordIsBlank(t *testing.T) {
	status := rollingOut(2).set("b", proving).Status()
	status.Patching = map[string]record.PatchAttempt{key("c").String(): {Run: "run", Batch: "batch"}}
	f := &fleet{Ledger: New()}
	f.Load(status, map[record.Key]Member{key("b"): {Pool: names.DefaultPool}, key("c"): {Pool: names.DefaultPool}})
	require.True(t, f.set("a").release("new", "old agent").ask("a").Revision.Waits())
	require.Equal(t, "new", f.Recall(key("b")).Taking())
	require.Equal(t, "batch", f.Recall(key("c")).Patch.Unproved)
}

func TestSoakOutlastsAPauseOfTheHostsThatWait(t *testing.T) {
	f := fleetOf(2, "1")
	f.policy.Soak = time.Hour
	f.release("new", "old agent").set("b", proving).set("b", upgraded).set("a", paused).set("a")
	require.Equal(t, reason.Soaking, f.ask("a").Revision.Reason)
	require.False(t, f.Ask(key("a"), "new", noon.Add(time.Hour)).Revision.Waits())
}

func TestWaitingHostIsToldOfTheBlockerAndWoken(t *testing.T) {
	f := fleetOf(2, "1").set("b", down).set("a", queued)
	require.Contains(t, f.ask("a").Slot.Cause().Message, "Held up by b")
	f.woken = nil
	require.Contains(t, f.set("b").woken, key("a"))
}

func TestOthersTurnsChangeNoMessage(t *testing.T) {
	f := fleetOf(3, "1").set("b", slot).set("a", queued)
	before := f.ask("a").Slot.Cause()
	require.Equal(t, before, f.set("c", slot).set("b").ask("a").Slot.Cause())
}

func TestOneHostTriesANewAgentFirst(t *testing.T) {
	f := fleetOf(2, "1").release("old", "new agent")
	require.Zero(t, f.TryAgent(key("a")))
	require.Equal(t, reason.WaitingForCanary, f.TryAgent(key("b")).Reason)
	require.Contains(t, f.TryAgent(key("b")).Message, "machine/a")
	f.PassCanary(key("a"))
	require.Zero(t, f.TryAgent(key("b")), "an unreachable canary holds up nobody")
	f.AgentFailed(key("b"), "")
	require.Equal(t, reason.RolloutHalted, f.AgentHalt().Reason)
}

func TestEndOfTheCanarysTrialWakesTheOthers(t *testing.T) {
	f := fleetOf(2, "1").release("old", "new agent")
	require.Zero(t, f.TryAgent(key("a")))
	require.NotZero(t, f.TryAgent(key("b")))
	f.woken = nil
	require.Contains(t, f.set("a", newAgent).woken, key("b"))
	require.Zero(t, f.TryAgent(key("b")))
}

func TestAMissingPoolStartsOnlyUrgentDrainsAndEndsNoMaintenance(t *testing.T) {
	prune := func(f *fleet) *fleet { f.SetGoal(Goal{}, noon); return f }
	f := prune(fleetOf(2, "2").set("a", queued))
	require.Equal(t, reason.PoolMissing, f.ask("a").Slot.Reason)
	require.False(t, f.set("a", queued, func(m *Member) { m.Urgent = true }).ask("a").Slot.Waits())
	require.False(t, f.set("a", slot).ask("a").Slot.Waits(), "its drain has started")

	f = prune(fleetOf(2, "2").set("a", slot, maintenance).set("b", slot, maintenance))
	require.False(t, f.ask("a").Slot.Waits())
}

func TestSoakStartsOverWhenItsNodeIsScaledAway(t *testing.T) {
	f := fleetOf(3, "1")
	f.policy.Soak = time.Hour
	f.release("new", "old agent").set("c", proving).set("c", upgraded)
	require.Equal(t, reason.Soaking, f.ask("a").Revision.Reason)

	f.set("c", upgraded, leaving, down, func(m *Member) { m.Deleting = true }).Remove(key("c"), noon)
	require.Empty(t, f.Status().Halt())
	require.False(t, f.ask("a").Revision.Waits())
	require.Equal(t, reason.Soaking, f.set("a", proving).set("a", upgraded).ask("b").Revision.Reason)
}
