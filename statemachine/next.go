package statemachine

import "cmp"

// Next chooses a host's next step.
func Next(state State, o Observation) Step {
	switch {
	case state == Deleting:
		return deleting(o)
	case o.Fate == Destroyed:
		return Step{Event: Removed, Reason: MachineDeleting}
	case o.Fate != Stays && o.Hold != Paused:
		return Step{Event: Removed, Reason: Cleaning}
	case o.HostKeyAccepted && state != Provisioning:
		return Step{Event: HostKeyAccepted, Reason: Connecting}
	case state == Ready:
		return ready(o)
	case o.Hold != "":
		return Step{Action: Rest, Reason: o.Hold}
	case state == Provisioning:
		return provisioning(o)
	case state == Rebooting:
		return rebooting(o)
	default:
		return configuring(o)
	}
}

func provisioning(o Observation) Step {
	if step, ok := reach(o, Connecting); ok {
		return step
	}
	return Step{Event: Reached, Reason: Applying}
}

func configuring(o Observation) Step {
	if o.Maintenance && o.Joined {
		return maintenance(o)
	}
	if step, ok := ask(o, Applying); ok {
		return step
	}
	report := o.Report
	mustVacate := o.WantsDisruption() && !o.MayDisrupt()
	switch {
	case report.Stalled && mustVacate:
		return vacate(o)
	case report.Stalled:
		return Step{Reason: o.Link.Failure}

	// Blobs are staged, and live changes made, while the node still serves.
	case report.BlobsMissing:
		return work(o, Apply, Applying)
	case report.RebootNeeded && o.MayDisrupt():
		return Step{Event: RestartNeeded, Reason: Restarting}
	case o.Node.RejoinDue:
		return work(o, Rejoin, NodeMissing)
	case report.Live && report.Awaits == "", report.Disruptive && o.MayDisrupt():
		return work(o, Apply, Applying)
	case o.Link.OldKey && !report.Live:
		return work(o, ProveKey, Applying)

	// A host that cannot have a slot yet is still helped back to the spec that it has.
	case mustVacate && (o.Slot || o.SlotWait == "" || report.Awaits == ""):
		return vacate(o)
	case o.RebootRequested && !mustVacate:
		return Step{Event: RestartNeeded, Reason: Restarting}
	case report.Awaits != "":
		return work(o, Await, report.Awaits)
	case !o.Node.Exists:
		return Step{Reason: NodeMissing}
	case !o.Node.Ready:
		return Step{Reason: NodeNotReady}
	default:
		return Step{Event: Converged, Reason: cmp.Or(o.Note, UpToDate)}
	}
}

// maintenance needs no word with the host, which its administrator may restart or switch off at will.
func maintenance(o Observation) Step {
	switch {
	case o.MayDisrupt():
		return Step{Action: Rest, Reason: InMaintenance}
	case o.Link.Busy, o.Link.BackingOff:
		return Step{Reason: o.Link.Failure}
	default:
		return vacate(o)
	}
}

func rebooting(o Observation) Step {
	if step, ok := ask(o, Restarting); ok {
		return step
	}
	if o.Report.NewBoot {
		return Step{Event: Restarted, Reason: Applying}
	}
	if o.Link.BackingOff {
		return Step{Reason: o.Link.Failure}
	}
	return work(o, Reboot, Restarting)
}

func ready(o Observation) Step {
	idle := cmp.Or(o.Note, UpToDate)
	switch {
	case !o.Node.Exists:
		return Step{Event: WorkToDo, Reason: NodeMissing}
	case !o.Node.serving():
		return Step{Event: WorkToDo, Reason: NodeNotReady}
	case o.Hold != "":
		return Step{Action: Rest, Reason: o.Hold}
	case o.Outdated, o.RebootRequested, o.Maintenance, o.Report != nil && (o.Link.OldKey || !o.Report.converged()):
		return Step{Event: WorkToDo, Reason: Applying}
	}
	if step, ok := ask(o, idle); ok && o.CheckDue {
		return step
	}
	return Step{Action: Rest, Reason: idle}
}

func deleting(o Observation) Step {
	switch {
	case o.Fate == Destroyed:
		return Step{Action: Rest, Reason: MachineDeleting}
	case o.Hold == Paused, o.Hold == UpstreamInstalled:
		return Step{Action: Rest, Reason: o.Hold}
	case o.Fate == Forgotten, !o.Claimed, o.Report != nil && o.Report.Cleaned:
		return Step{Action: Release}
	case o.Hold != "":
		return Step{Action: Rest, Reason: o.Hold}
	}
	// Only a host that answers is given a slot: one that is gone for good would keep it for ever.
	if step, ok := reach(o, Cleaning); ok {
		return step
	}
	if o.Node.Exists && !o.MayDisrupt() {
		return vacate(o)
	}
	return work(o, Clean, Cleaning)
}

// reach gives the step towards an idle connection, and false once there is one.
func reach(o Observation, reason Reason) (Step, bool) {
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

// ask gives the step towards a report, and false once there is one.
func ask(o Observation, reason Reason) (Step, bool) {
	if step, ok := reach(o, reason); ok {
		return step, true
	}
	return work(o, Plan, reason), o.Report == nil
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
