package statemachine

import (
	"cmp"

	"github.com/winch-operator/winch/internal/reason"
)

// Next chooses a host's next step.
func Next(state State, o Observation) Step {
	switch {
	case state == Deleting:
		return deleting(o)
	case o.Fate == Destroyed:
		return Step{Event: Removed, Reason: reason.MachineDeleting}
	case o.Fate != Stays && o.Hold != reason.Paused:
		return Step{Event: Removed, Reason: reason.Cleaning}
	case o.HostKeyAccepted && state != Provisioning:
		return Step{Event: HostKeyAccepted, Reason: reason.Connecting}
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
	if step, pending := reach(o, reason.Connecting); pending {
		return step
	}
	return Step{Event: Reached, Reason: reason.Applying}
}

func rebooting(o Observation) Step {
	if step, pending := ask(o, reason.Restarting); pending {
		return step
	}
	if o.Report.NewBoot {
		return Step{Event: Restarted, Reason: reason.Applying}
	}
	if o.Link.BackingOff {
		return Step{Reason: o.Link.Failure}
	}
	return work(o, Reboot, reason.Restarting)
}

func ready(o Observation) Step {
	idle := cmp.Or(o.Note, reason.UpToDate)
	switch {
	case !o.Node.Exists:
		return Step{Event: WorkToDo, Reason: reason.NodeMissing}
	case !o.Node.serving():
		return Step{Event: WorkToDo, Reason: reason.NodeNotReady}
	case o.Hold != "":
		return Step{Action: Rest, Reason: o.Hold}
	case o.Outdated, o.RebootRequested, o.Maintenance, o.Report != nil && (o.Link.OldKey || !o.Report.converged()):
		return Step{Event: WorkToDo, Reason: reason.Applying}
	}
	if step, pending := ask(o, idle); pending && o.CheckDue {
		return step
	}
	return Step{Action: Rest, Reason: idle}
}

func deleting(o Observation) Step {
	switch {
	case o.Fate == Destroyed:
		return Step{Action: Rest, Reason: reason.MachineDeleting}
	case o.Hold == reason.Paused, o.Hold == reason.UpstreamInstalled:
		return Step{Action: Rest, Reason: o.Hold}
	case o.Fate == Forgotten, !o.Claimed, o.Report != nil && o.Report.Cleaned:
		return Step{Action: Release}
	case o.Hold != "":
		return Step{Action: Rest, Reason: o.Hold}
	}
	// Only a host that answers is given a slot: one that is gone for good would keep it for ever.
	if step, pending := reach(o, reason.Cleaning); pending {
		return step
	}
	if o.Node.Exists && !o.MayDisrupt() {
		return vacate(o)
	}
	return work(o, Clean, reason.Cleaning)
}
