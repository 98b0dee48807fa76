package statemachine

import (
	"flag"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/winch-operator/winch/internal/reason"
)

func init() { _ = flag.Set("rapid.seed", "1") }

// model is a host with its Node, and an operator that takes whatever step Next chooses.
type model struct {
	t require.TestingT

	// Stored, so that it outlives the operator.
	state                    State
	joined, slot, wantReboot bool
	orderedBoot              int
	// Lost when the operator restarts.
	link   Link
	report *Report
	// The world.
	hold                            reason.Reason
	off, blobs, feature, current    bool
	boot, featureBoot, ordersObeyed int
	node                            Node
	path                            []State
}

func newModel(t require.TestingT) *model {
	return &model{t: t, state: Provisioning, path: []State{Provisioning}}
}

func (m *model) observe() Observation {
	node := m.node
	node.Ready = node.Exists && !m.off
	node.RejoinDue = m.joined && !node.Exists
	return Observation{
		Hold: m.hold, Claimed: true, Joined: m.joined, Outdated: !m.current, RebootRequested: m.wantReboot,
		Slot: m.slot, Link: m.link, Report: m.report, Node: node,
	}
}

func (m *model) rebootPending() bool { return m.feature && m.boot == m.featureBoot }

func (m *model) step() {
	o := m.observe()
	step := Next(m.state, o)
	if step.Event == "" {
		m.act(step.Action, o.MayDisrupt())
		return
	}
	var err error
	m.state, err = m.state.After(step.Event)
	require.NoError(m.t, err)
	m.path = append(m.path, m.state)
	switch step.Event {
	case RestartNeeded:
		require.True(m.t, !m.joined || m.node.Drained || !m.node.Exists, "a serving node is restarted")
		m.orderedBoot, m.report = m.boot, nil
	case Restarted:
		m.wantReboot = false
	case Converged:
		m.joined, m.slot, m.node = true, false, Node{Exists: m.node.Exists}
	}
}

func (m *model) act(action Action, mayDisrupt bool) {
	m.link.BackingOff = false
	switch action {
	case Wait:
	case Rest:
		m.link, m.report = Link{}, nil
	case TakeSlot:
		m.slot = true
	case Cordon:
		m.node.Cordoned = true
	case Drain:
		m.node.Drained, m.report = true, nil
	default:
		require.Empty(m.t, m.hold, "%s on a host that is held", action)
		m.visit(action, mayDisrupt)
	}
}

func (m *model) visit(action Action, mayDisrupt bool) {
	if m.off {
		m.link, m.report = Link{Failure: reason.Unreachable, BackingOff: true}, nil
		return
	}
	switch action {
	case Connect:
		m.link = Link{Connected: true}
		return
	case Reboot:
		if m.boot == m.orderedBoot {
			m.boot++
			m.ordersObeyed++
		}
		m.link, m.report = Link{}, nil
		return
	case Rejoin:
		m.node = Node{Exists: true, Fenced: true}
	case Apply, Await:
		m.blobs = true
		if !m.feature {
			m.feature, m.featureBoot = true, m.boot
		}
		if mayDisrupt && !m.rebootPending() {
			require.True(m.t, !m.joined || m.node.Drained || !m.node.Exists, "a serving node is disturbed")
			m.current = true
		}
		if m.current && !m.joined {
			m.node = Node{Exists: true, Fenced: true}
		}
	}
	m.report = &Report{NewBoot: m.boot != m.orderedBoot, BlobsMissing: !m.blobs, Disruptive: !m.current, RebootNeeded: m.rebootPending()}
}

func (m *model) restartOperator() { m.link, m.report, m.node.Drained = Link{}, nil, false }

// settle lets the host behave, and requires that it is then Ready within a few steps, and stays so.
func (m *model) settle() {
	m.off, m.hold = false, ""
	for range 40 {
		m.step()
	}
	require.Equal(m.t, Ready, m.state)
	require.Equal(m.t, Step{Action: Rest, Reason: reason.UpToDate}, Next(m.state, m.observe()))
	require.True(m.t, m.current && m.node.Exists && !m.node.Fenced && !m.node.Cordoned && !m.slot)
}

func TestNewHostRebootsExactlyOnce(t *testing.T) {
	m := newModel(t)
	m.settle()
	require.Equal(t, []State{Provisioning, Configuring, Rebooting, Configuring, Ready}, m.path)
	require.Equal(t, 1, m.ordersObeyed)
}

func TestHostIsReadyOnceItBehaves(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := newModel(t)
		requests := 0
		steps := func(t *rapid.T) {
			for range rapid.IntRange(1, 8).Draw(t, "steps") {
				m.step()
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"steps":            steps,
			"more steps":       steps,
			"operator restart": func(*rapid.T) { m.restartOperator() },
			"power": func(t *rapid.T) {
				if m.off = rapid.Bool().Draw(t, "off"); m.off {
					m.boot++
				}
			},
			"hold": func(t *rapid.T) {
				m.hold = rapid.SampledFrom([]reason.Reason{"", "", reason.Paused, reason.KeyMissing}).Draw(t, "hold")
			},
			"new payload":  func(*rapid.T) { m.blobs, m.current, m.report = false, false, nil },
			"node deleted": func(*rapid.T) { m.node.Exists = m.node.Exists && !m.joined },
			"reboot requested": func(*rapid.T) {
				if m.joined {
					m.wantReboot = true
					requests++
				}
			},
		})
		m.settle()
		require.LessOrEqual(t, m.ordersObeyed, 1+requests)
	})
}

func TestNoObservationLeadsToAnIllegalMove(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		state := rapid.SampledFrom(States).Draw(t, "state")
		for _, o := range rapid.SliceOfN(rapid.Make[Observation](), 20, 20).Draw(t, "observations") {
			o.Fate = rapid.SampledFrom([]Fate{Stays, Stays, Stays, Stays, Stays, Destroyed, Unlisted, Forgotten}).Draw(t, "fate")
			o.Hold = rapid.SampledFrom([]reason.Reason{"", "", "", reason.Paused, reason.KeyMissing}).Draw(t, "hold")
			if step := Next(state, o); step.Event != "" {
				var err error
				state, err = state.After(step.Event)
				require.NoError(t, err)
			}
		}
	})
}
