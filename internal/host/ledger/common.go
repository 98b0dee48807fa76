package ledger

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/internal/rules/window"
)

// Common is the part of the goal that every pool's is made from. It is stored, so that the goal of a pool that is only
// proposed can be worked out away from the operator.
type Common struct {
	// Revision is the shared part of every target. It is empty while none can be rendered.
	Revision string
	Services hostspec.Fingerprints
	Defaults Policy
	// DefaultDeclared says that the default pool has, or has lost, an object.
	DefaultDeclared bool
}

// GoalOf gives the goal that is stored, but for its pools.
func GoalOf(fleet record.Fleet) Goal {
	defaults := Policy{MaxUnavailable: intstr.Parse(fleet.Defaults.MaxUnavailable)}
	// The operator parsed it before it stored it.
	defaults.Window, _ = window.Parse(fleet.Defaults.Window, fleet.Defaults.WindowLength)
	return Goal{
		Target: fleet.Target, KubeletVersion: fleet.KubeletVersion,
		Common: Common{Revision: fleet.Revision, Services: fleet.Services, Defaults: defaults, DefaultDeclared: fleet.DefaultDeclared},
	}
}

// PoolMissing is the cause for the hosts of a pool that does not exist.
func PoolMissing(name string) reason.Cause {
	return reason.PoolMissing.Because("The WindowsPool %s does not exist, so its hosts keep what they have and new ones wait. "+
		"Create it, or run `oc winch forget --pool %[1]s` to have them go on with the default settings.", name)
}

func (l *Ledger) setCommon(common Common) {
	if common.Revision != "" {
		l.status.Revision, l.status.Services = common.Revision, common.Services
	}
	l.status.DefaultDeclared, l.status.Defaults.MaxUnavailable = common.DefaultDeclared, common.Defaults.MaxUnavailable.String()
	l.status.Defaults.Window, l.status.Defaults.WindowLength = common.Defaults.Window.Text()
}

// targets keeps a pool that is missing or has a problem in step with the shared part, though its hosts take nothing.
// Left on the old one, it would pass for finished with its followers, and a halt that began in it would never end.
func (l *Ledger) targets(goal Goal) map[string]PoolGoal {
	targets := map[string]PoolGoal{}
	maps.Copy(targets, goal.Pools)
	for name, stored := range l.status.Pools {
		if held := targets[name]; held.Revision == "" && goal.Revision != "" {
			held.Revision, held.Services = Revision(goal.Revision, own(stored.Revision)), goal.Services.WithPool(stored.Services)
			targets[name] = held
		}
	}
	return targets
}

// haltsFleet reports whether a halt of every pool began in this one. Deleting the pool must not end it.
func (l *Ledger) haltsFleet(name string) bool {
	return slices.ContainsFunc(l.status.Halts, func(halt record.Halt) bool { return halt.Shared && halt.Pool == name })
}
