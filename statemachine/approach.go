package statemachine

import "cmp"

// reach gives the step towards an idle connection, while there is none.
func reach(o Observation, reason Reason) (step Step, pending bool) {
	switch {
	case o.Link.Busy:
		return Step{}, true
	case o.Link.BackingOff && (o.Report == nil || !o.Report.Stalled):
		return Step{Reason: o.Link.Failure}, true
	case !o.Link.Connected:
		return work(o, Connect, reason), true
	default:
		return Step{}, false
	}
}

// ask gives the step towards a fresh report, while there is none.
func ask(o Observation, reason Reason) (step Step, pending bool) {
	if step, pending := reach(o, reason); pending {
		return step, true
	}
	if o.Report == nil {
		return work(o, Plan, reason), true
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
		return Step{Action: TakeSlot, Reason: Draining}
	case !o.Node.Cordoned:
		return Step{Action: Cordon, Reason: Draining}
	case o.Link.BackingOff && o.Link.Failure == DrainBlocked:
		return Step{Reason: DrainBlocked}
	default:
		return work(o, Drain, Draining)
	}
}

// work keeps showing a failure while its operation is tried again, so that the reason does not flicker.
func work(o Observation, action Action, reason Reason) Step {
	return Step{Action: action, Reason: cmp.Or(o.Link.Failure, reason)}
}
