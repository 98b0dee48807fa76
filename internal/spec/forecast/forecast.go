package forecast

import (
	"cmp"
	"slices"
	"time"

	"github.com/winch-operator/winch/internal/host/inventory"
	"github.com/winch-operator/winch/internal/host/ledger"
	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/host/source"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/internal/spec/poolspec"
	"github.com/winch-operator/winch/statemachine"
)

// Step is what will happen to one host.
type Step struct {
	Host string `json:"host"`
	Node string `json:"node"`
	Pool string `json:"pool"`
	// Round numbers the groups of hosts that have their turns together. It is zero for a host that needs no turn, or is held.
	Round int `json:"round"`
	// NotBefore is set if a window or a soak comes first. It allows no time for the rounds before.
	NotBefore time.Time `json:"notBefore,omitzero"`
	Drain     bool      `json:"drain"`
	Changes   []string  `json:"changes"`
	// HeldBy says what an administrator must do before the host gets its turn, if anything.
	HeldBy string `json:"heldBy,omitempty"`
}

// outOfReach are the reasons of a host that cannot be told to change.
var outOfReach = []reason.Reason{reason.Unreachable, reason.LoginRefused, reason.HostKeyMismatch, reason.AddressNotAllowed}

// Steps gives one for each joined host that will change, in order. pods counts, by node, those that a drain would move.
func (c *Cluster) Steps(pods map[string]int, now time.Time) []Step {
	pools, goal := c.Pools(), ledger.GoalOf(c.Fleet)
	goal.Pools, goal.DefaultDeclared = pools.Goals(goal.Common), pools.DefaultDeclared
	proposed := inventory.Inventory{Fleet: c.Fleet}
	proposed.Fleet.Pools = map[string]record.Pool{}
	for name, pool := range goal.Pools {
		proposed.Fleet.Pools[name] = record.Pool{Revision: pool.Revision, Services: pool.Services}
	}
	members := map[record.Key]ledger.Member{}
	var steps []*Step
	var turns []*turn
	for _, host := range c.Hosts {
		key, _ := record.KeyOf(host.Object)
		t := c.turnOf(host, pools.For(c.PoolNamedBy(host)), proposed, pods)
		t.key, members[key] = key, t.member
		if !t.member.Joined || t.member.Deleting || len(t.Changes) == 0 {
			continue
		}
		if steps = append(steps, &t.Step); t.HeldBy == "" && (t.revision != "" || t.Drain) {
			turns = append(turns, t)
		}
	}
	simulate(c.Fleet, goal, members, pods, turns, now)

	ordered := make([]Step, len(steps))
	for i, step := range steps {
		ordered[i] = *step
	}
	slices.SortStableFunc(ordered, func(a, b Step) int {
		return cmp.Or(cmp.Compare(min(len(a.HeldBy), 1), min(len(b.HeldBy), 1)), cmp.Compare(a.Round, b.Round))
	})
	return ordered
}

// turnOf works out what a host needs, from what its record says that it has.
func (c *Cluster) turnOf(host inventory.Host, pool *poolspec.Pool, proposed inventory.Inventory, pods map[string]int) *turn {
	node, origin := host.NodeObject, source.Of(host.Object)
	t := &turn{Step: Step{Host: host.Name, Node: host.Node, Pool: pool.Name}, member: ledger.MemberOf(host.Object, host.Record, node, pool.Name)}
	m := &t.member
	m.Broken = m.Broken || m.Down && m.Disruption.Phase == ""
	m.Empty = pods != nil && pods[host.Node] == 0
	m.Failing = slices.Contains(outOfReach, host.Reason)
	_, listed := c.proposedEntry(host)
	m.Leaving = m.Leaving || origin.Fate(host.Record) != statemachine.Stays || c.entries != nil && host.Kind == source.Listed && !listed

	from := host.Pool
	host.Pool, host.Unlisted = pool.Name, m.Leaving
	for _, change := range proposed.Pending(host) {
		t.Changes, t.Drain = append(t.Changes, change.What), t.Drain || change.Disruptive
	}
	if target := proposed.Fleet.Pools[pool.Name].Revision; !m.Leaving && host.Running() != target {
		t.revision = target
	}
	if !m.Leaving && from != pool.Name {
		t.Changes = append(t.Changes, "move from the pool "+from)
	}
	if !m.Leaving && node != nil && !pool.Marked(node, host.Membership, origin.NodeLabels()) {
		t.Changes = append(t.Changes, "labels and taints")
	}

	switch {
	case m.Paused:
		t.HeldBy = "The host is paused: run `oc winch resume " + host.Name + "`."
	case m.Maintenance && m.Disruption.Phase == statemachine.Drained && t.Drain && !m.Leaving:
		t.HeldBy = "The host is in maintenance: run `oc winch maintenance --end " + host.Name + "`."
	case m.Maintenance && !m.Leaving:
		// Its turn is for the maintenance alone, which needs no word with the host.
		t.revision, m.Queue = "", statemachine.Requests
	case m.Failing && (t.revision != "" || t.Drain):
		t.HeldBy = host.Message
	case t.Drain && !m.Disruption.Slot && t.revision != "":
		m.Queue = statemachine.Upgrades
	case t.Drain && !m.Disruption.Slot:
		m.Queue = statemachine.Requests
	}
	return t
}
