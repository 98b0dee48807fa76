package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/winch-operator/winch/internal/cli/words"
	"github.com/winch-operator/winch/internal/host/inventory"
	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/host/source"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/statemachine"
)

// HowToManage says how a Windows Node becomes Winch's.
const HowToManage = "to have Winch manage one, list its address in the ConfigMap " + names.InstanceList

// hosts reports each reason once, with all the hosts that have it.
func (c *checker) hosts() {
	type group struct {
		level Level
		why   reason.Reason
	}
	var order []group
	members := map[group][]inventory.Host{}
	for _, host := range c.Hosts {
		g := group{hostLevel(host), host.Reason}
		if host.State == "" || g.level == OK {
			continue
		}
		if members[g] == nil {
			order = append(order, g)
		}
		members[g] = append(members[g], host)
	}
	for _, g := range order {
		hosts := members[g]
		first := hosts[0]
		fix := cmp.Or(first.Message, "See `oc winch describe "+first.Name+"`.")
		summary := fmt.Sprintf("%d of %d are held up by %s: %s", len(hosts), len(c.Hosts), cmp.Or(g.why, "nothing that they name"), words.Some(inventory.Names(hosts)))
		switch check, explained := c.explained[g.why]; {
		case explained:
			c.report(Warn, fmt.Sprintf("%d of %d wait for what the check %q found", len(hosts), len(c.Hosts), check), "Fix that.")
		case len(hosts) == 1:
			inState := duration.HumanDuration(max(0, time.Since(first.Since)))
			c.report(g.level, fmt.Sprintf("%s has been %s for %s: %s", first.Name, first.State, inState, first.Reason), fix)
		case slices.ContainsFunc(hosts, func(host inventory.Host) bool { return host.Message != first.Message }):
			c.report(g.level, summary, "For "+first.Name+": "+fix+" For the others, see `oc winch describe HOST`.")
		default:
			c.report(g.level, summary, fix)
		}
	}
	c.pass("None of %d is stuck", len(c.Hosts))
}

// nodes goes by the Nodes themselves, whatever the records say.
func (c *checker) nodes() {
	var unmanaged []string
	for _, node := range c.Unmanaged() {
		unmanaged = append(unmanaged, node.Name)
	}
	if len(unmanaged) > 0 {
		c.report(Warn, "Winch does not manage these Windows Nodes: "+words.Some(unmanaged), "They get no upgrade, key or certificate from it; "+HowToManage+".")
	}
	down := c.Filter(func(host inventory.Host) bool {
		return host.Condition() == inventory.Settled && !record.NodeReady(host.NodeObject)
	})
	if len(down) > 0 {
		c.report(Warn, "These hosts are recorded as Ready, but their Nodes are not: "+words.Some(inventory.Names(down)), "See `oc winch status`.")
	}
	c.pass("Winch manages each of %d", len(c.Nodes))
}

func hostLevel(host inventory.Host) Level {
	overdue := host.Unchanged() >= host.Reason.Patience()
	// A host that is starting up is expected to be out of reach for a while.
	starting := host.Reason.Fleeting() || host.State == statemachine.Rebooting ||
		host.State == statemachine.Provisioning && host.Kind == source.Machine
	switch condition := host.Condition(); {
	case condition == inventory.Trouble && (overdue || !starting), condition == inventory.Working && overdue:
		return Fail
	case condition == inventory.Trouble, host.Reason == reason.Paused:
		return Warn
	default:
		return OK
	}
}
