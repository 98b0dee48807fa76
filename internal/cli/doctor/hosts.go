package doctor

import (
	"cmp"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/winch-operator/winch/internal/host/inventory"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/statemachine"
)

func (e *exam) hosts() {
	// Trouble with the whole fleet is the reason on every host, and is said once.
	isHeld := func(host inventory.Host) bool {
		return host.Reason != "" && string(host.Reason) == e.Fleet.ProblemReason
	}
	if held := e.Filter(isHeld); len(held) > 0 {
		e.report(Fail, fmt.Sprintf("%d of %d are held up by %s", len(held), len(e.Hosts), e.Fleet.ProblemReason), e.Fleet.ProblemMessage)
	}
	for _, host := range e.Hosts {
		if host.State == "" || isHeld(host) {
			continue
		}
		if level := hostLevel(host); level != OK {
			inState := duration.HumanDuration(max(0, time.Since(host.Since)))
			e.report(level, fmt.Sprintf("%s has been %s for %s: %s", host.Name, host.State, inState, host.Reason),
				cmp.Or(host.Message, "See `oc winch describe "+host.Name+"`."))
		}
	}
	e.otherwise("None of %d is stuck", len(e.Hosts))
}

func hostLevel(host inventory.Host) Level {
	overdue := host.Unchanged() >= host.Reason.Patience()
	// A host that is starting up is expected to be out of reach for a while.
	starting := host.Reason.Fleeting() || host.State == statemachine.Rebooting ||
		host.State == statemachine.Provisioning && host.Kind == inventory.Machine
	switch condition := host.Condition(); {
	case condition == inventory.Trouble && (overdue || !starting), condition == inventory.Working && overdue:
		return Fail
	case condition == inventory.Trouble, host.Reason == reason.Paused:
		return Warn
	default:
		return OK
	}
}
