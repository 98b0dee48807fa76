package doctor

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/winch-operator/winch/internal/inventory"
	"github.com/winch-operator/winch/statemachine"
)

func (e *exam) hosts(context.Context) error {
	// Trouble with the whole fleet is the reason on every host, and is said once.
	held := e.Filter(func(host inventory.Host) bool {
		return host.Reason != "" && string(host.Reason) == e.Fleet.ProblemReason
	})
	if len(held) > 0 {
		e.report(Fail, fmt.Sprintf("%d of %d are held up by %s", len(held), len(e.Hosts), e.Fleet.ProblemReason), e.Fleet.ProblemMessage)
	}
	for _, host := range e.Hosts {
		if host.State == "" || string(host.Reason) == e.Fleet.ProblemReason {
			continue
		}
		lasted := max(0, time.Since(host.Since))
		if level := hostLevel(host, lasted); level != OK {
			e.report(level, fmt.Sprintf("%s has been %s for %s: %s", host.Name, host.State, duration.HumanDuration(lasted), host.Reason),
				cmp.Or(host.Message, "See `oc winch describe "+host.Name+"`."))
		}
	}
	e.otherwise("None of %d is stuck", len(e.Hosts))
	return nil
}

func hostLevel(host inventory.Host, lasted time.Duration) Level {
	overdue := lasted >= host.Reason.Patience()
	// A host that is starting up is expected to be out of reach for a while.
	starting := host.Reason.Fleeting() || host.State == statemachine.Rebooting ||
		host.State == statemachine.Provisioning && host.Kind == inventory.Machine
	switch condition := host.Condition(); {
	case condition == inventory.Trouble && (overdue || !starting), condition == inventory.Working && overdue:
		return Fail
	case condition == inventory.Trouble, host.Reason == statemachine.Paused:
		return Warn
	default:
		return OK
	}
}
