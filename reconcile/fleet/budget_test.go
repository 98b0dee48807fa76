package fleet

import (
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/reason"
)

var (
	current  = record.Applied{Payload: "new", Agent: "new agent"}
	outdated = record.Applied{Payload: "old", Agent: "old agent"}
)

func key(name string) record.Key { return record.Key{Name: name} }

// fleetOf holds hosts named by their Node.
func fleetOf(budget string, hosts ...Host) *Fleet {
	f := &Fleet{
		options: Options{Namespace: "ops", MaxUnavailable: intstr.Parse(budget)}, client: fake.NewClientBuilder().Build(),
		hosts: map[record.Key]Host{}, waiting: sets.New[record.Key](), status: record.Fleet{Target: current},
	}
	for _, host := range hosts {
		if host.Applied == (record.Applied{}) {
			host.Applied = current
		}
		f.hosts[key(host.Node)] = host
	}
	f.status = f.reviewed(f.status)
	return f
}

func TestWhoMayHaveASlot(t *testing.T) {
	a := Host{Node: "a"}
	for name, test := range map[string]struct {
		fleet *Fleet
		may   bool
	}{
		"all are well":                {fleetOf("1", a, Host{Node: "b"}), true},
		"another holds the slot":      {fleetOf("1", a, Host{Node: "b", Slot: true}), false},
		"another is down":             {fleetOf("1", a, Host{Node: "b", Down: true}), false},
		"another is down but paused":  {fleetOf("1", a, Host{Node: "b", Down: true, Paused: true}), true},
		"another is down and leaving": {fleetOf("1", a, Host{Node: "b", Down: true, Leaving: true}), true},
		"it is down, as is another":   {fleetOf("1", Host{Node: "a", Down: true}, Host{Node: "b", Down: true}), true},
		"it is down, another holds":   {fleetOf("1", Host{Node: "a", Down: true}, Host{Node: "b", Slot: true}), false},
		"half of four":                {fleetOf("50%", a, Host{Node: "b", Slot: true}, Host{Node: "c"}, Host{Node: "d"}), true},
		"half of three":               {fleetOf("50%", a, Host{Node: "b", Slot: true}, Host{Node: "c"}), false},
		"a tenth of one":              {fleetOf("10%", a), true},
		"an untried payload":          {fleetOf("2", Host{Node: "a", Applied: outdated}, Host{Node: "b", Applied: outdated, Slot: true}), false},
		"a tried payload":             {fleetOf("2", Host{Node: "a", Applied: outdated}, Host{Node: "b", Applied: outdated, Slot: true}, Host{Node: "c"}), true},
	} {
		t.Run(name, func(t *testing.T) {
			granted, err := test.fleet.TakeSlot(t.Context(), key("a"))
			require.NoError(t, err)
			require.Equal(t, test.may, granted)
		})
	}
}

func TestWaitingHostIsToldOfTheBlockerAndWoken(t *testing.T) {
	f := fleetOf("1", Host{Node: "a"}, Host{Node: "b", Down: true})
	var woken []record.Key
	f.wake = func(key record.Key) { woken = append(woken, key) }
	require.Contains(t, f.SlotWait(key("a")).Message, "Held up by b")
	require.NoError(t, f.Update(t.Context(), key("b"), Host{Node: "b", Applied: current}))
	require.Equal(t, []record.Key{key("a")}, woken)
}

func TestAFreeSlotDoesNotMakeAHostMissTheEndOfTheCanarysTrial(t *testing.T) {
	f := fleetOf("1", Host{Node: "a", Applied: outdated}, Host{Node: "b", Applied: outdated})
	var woken []record.Key
	f.wake = func(key record.Key) { woken = append(woken, key) }
	require.Zero(t, f.TryAgent(key("a")))
	require.NotZero(t, f.TryAgent(key("b")))
	require.Zero(t, f.SlotWait(key("b")))
	require.NoError(t, f.Update(t.Context(), key("a"), Host{Node: "a", Applied: current}))
	require.Equal(t, []record.Key{key("b")}, woken)
}

func TestABlipThatIsNotInTheWayChangesNoMessage(t *testing.T) {
	f := fleetOf("1", Host{Node: "a"}, Host{Node: "b", Slot: true}, Host{Node: "c"})
	before := f.SlotWait(key("a"))
	require.NoError(t, f.Update(t.Context(), key("c"), Host{Node: "c", Applied: current, Down: true}))
	require.Equal(t, before, f.SlotWait(key("a")))
}

func TestMaintenanceIsNoTrialOfAPayload(t *testing.T) {
	f := fleetOf("3", Host{Node: "a", Applied: outdated}, Host{Node: "b", Applied: outdated, Slot: true, Maintenance: true})
	require.Zero(t, f.SlotWait(key("a")))
	require.NoError(t, f.Remove(t.Context(), key("b")))
	require.Zero(t, f.SlotWait(key("a")), "its loss says nothing of the payload")

	f = fleetOf("3", Host{Node: "a", Applied: outdated, Maintenance: true}, Host{Node: "b", Applied: outdated, Slot: true})
	require.Zero(t, f.SlotWait(key("a")), "and it waits for none")
}

func TestMaintenanceOnAFailedNodeDoesNotEndItsTrial(t *testing.T) {
	f := fleetOf("3", Host{Node: "a", Applied: outdated}, Host{Node: "b", Applied: outdated, Slot: true})
	require.NoError(t, f.Update(t.Context(), key("b"), Host{Node: "b", Applied: outdated, Slot: true, Down: true, Maintenance: true}))
	require.Equal(t, reason.WaitingForSlot, f.SlotWait(key("a")).Reason)
	require.NoError(t, f.Remove(t.Context(), key("b")))
	require.Equal(t, reason.RolloutHalted, f.SlotWait(key("a")).Reason)
}

func TestVanishedHostHaltsTheRolloutUntilAnotherIsReady(t *testing.T) {
	f := fleetOf("1", Host{Node: "a", Applied: outdated}, Host{Node: "b", Applied: outdated})
	granted, err := f.TakeSlot(t.Context(), key("b"))
	require.True(t, granted, err)
	require.NoError(t, f.Remove(t.Context(), key("b")))
	cause := f.SlotWait(key("a"))
	require.Equal(t, reason.RolloutHalted, cause.Reason)
	require.Contains(t, cause.Message, "machine/b")

	require.NotEmpty(t, f.status.WithTarget(current, false).PayloadHalt)
	require.Empty(t, f.status.WithTarget(current, true).PayloadHalt, "resumed")
	require.Empty(t, f.status.WithTarget(outdated, false).PayloadHalt, "rolled back")
	require.NoError(t, f.AgentFailed(t.Context(), key("a")))
	mended := f.status.WithTarget(record.Applied{Payload: current.Payload, Agent: "mended"}, false)
	require.Equal(t, cause.Message, mended.Halt(), "a new agent lifts only the agent's halt")
	require.NoError(t, f.Update(t.Context(), key("c"), Host{Node: "c", Applied: current}))
	require.Zero(t, f.SlotWait(key("a")))
}

func TestOneHostTriesANewAgentFirst(t *testing.T) {
	f := fleetOf("1", Host{Node: "a", Applied: outdated}, Host{Node: "b", Applied: outdated})
	require.Zero(t, f.TryAgent(key("a")))
	require.Equal(t, reason.WaitingForCanary, f.TryAgent(key("b")).Reason)
	require.Contains(t, f.TryAgent(key("b")).Message, "machine/a")
	f.PassCanary(key("a"))
	require.Zero(t, f.TryAgent(key("b")), "an unreachable canary holds up nobody")
	require.NoError(t, f.AgentFailed(t.Context(), key("b")))
	require.Equal(t, reason.RolloutHalted, f.TryAgent(key("a")).Reason)
}
