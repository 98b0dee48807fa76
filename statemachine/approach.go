package statemachine

import (
	"cmp"

	"github.com/winch-operator/winch/internal/reason"
)

// reach gives the step towards an idle connection, while there is none.
func reach(o Observation, why reason.Reason) (step Step, pending bool) {
	switch {
	case o.Link.Busy:
		return Step{}, true
	case o.Link.BackingOff && (o.Report == nil || !o.Report.Stalled):
		return Step{Reason: o.Link.Failure}, true
	case !o.Link.Connected:
		return work(o, Connect, why), true
	default:
		return Step{}, false
	}
}

// ask gives the step towards a fresh report, while there is none.
func ask(o Observation, why reason.Reason) (step Step, pending bool) {
	if step, pending := reach(o, why); pending {
		return step, true
	}
	if o.Report == nil {
		return work(o, Plan, why), true
	}
	// A routine second look changes nothing that people see.
	return Step{Action: Plan}, o.Report.Aged
}

// vacate gives the step towards a drained node.
func vacate(o Observation) Step {
	switch {
	case !o.Slot && o.SlotWait != "":
		return Step{Reason: o.SlotWait}
	case !o.Slot:
		return Step{Action: TakeSlot, Reason: reason.Draining}
	case !o.Node.Cordoned:
		return Step{Action: Cordon, Reason: reason.Draining}
	case o.Link.BackingOff && o.Link.Failure == reason.DrainBlocked:
		return Step{Reason: reason.DrainBlocked}
	default:
		return work(o, Drain, reason.Draining)
	}
}

// work keeps showing a failure while its operation is tried again, so that the reason does not flicker.
func work(o Observation, action Action, why reason.Reason) Step {
	return Step{Action: action, Reason: cmp.Or(o.Link.Failure, why)}
}
