package statemachine

import (
	"cmp"

	"github.com/winch-operator/winch/internal/reason"
)

// Next chooses a host's next step.
func Next(state State, o *Observation) Step {
	droppable := o.Fate == Forgotten || o.Fate == Unlisted && !o.Claimed
	switch {
	case o.Fate == Destroyed && state != Deleting:
		return fire(Removed, reason.MachineDeleting)
	case o.Fate == Destroyed:
		return do(Disconnect, reason.MachineDeleting)
	case state == Ready && !o.Node.Exists:
		return fire(WorkToDo, reason.NodeMissing)
	case state == Ready && (!o.Node.Ready || o.Node.Tainted):
		return fire(WorkToDo, reason.NodeNotReady)
	case o.Frozen:
		return do(Disconnect, reason.UpstreamInstalled)
	case o.HostKeyAccepted && state != Provisioning && state != Deleting:
		return fire(HostKeyAccepted, reason.Connecting)
	case o.Paused:
		return hold(o, reason.Paused)
	case state == Deleting && droppable:
		return do(Release, reason.Cleaning)
	case state == Deleting:
		return clean(o)
	case droppable:
		return fire(Removed, reason.Cleaning)
	case notePatch(o) != "":
		return do(notePatch(o), SameReason)
	case state == Rebooting:
		return reboot(o)
	case state == Ready && o.Disruption.Phase != "":
		return fire(WorkToDo, turnReason(o))
	case o.Joined && o.Disruption.Revocable() && state != Provisioning:
		return prepare(o)
	case state == Provisioning && o.Link.Connected && !o.busy():
		return fire(Reached, reason.Applying)
	case state == Provisioning:
		return call(o, Connect, reason.Connecting)
	case o.Joined && o.Disruption.Begun():
		return prove(o)
	default:
		return maintain(state, o)
	}
}

// call gives the step towards an action on the host: the action itself, once there is an idle connection.
// A failure stays in view while its operation is tried again, so that the reason does not flicker.
func call(o *Observation, action Action, why reason.Reason) Step {
	why = cmp.Or(o.Link.Failure, why)
	switch {
	case o.Link.Barred:
		return do(Disconnect, why)
	case o.busy():
		return do(Wait, SameReason)
	case o.Link.BackingOff:
		return do(Wait, o.Link.Failure)
	case !o.Link.Connected:
		return do(Connect, why)
	default:
		return do(action, why)
	}
}

// hold leaves a host alone, once its agent knows to do the same.
func hold(o *Observation, why reason.Reason) Step {
	if o.HoldUnsent && !o.Link.Failing && !o.Link.Barred {
		// Whoever sees the hold may start to work on the host, so it is shown only when the agent will let them.
		why = SameReason
	}
	otherWork := o.busy() && o.Link.Doing != Connect && o.Link.Doing != SendHold
	if !o.HoldUnsent || otherWork {
		return do(Disconnect, why)
	}
	return do(call(o, SendHold, why).Action, why)
}

func reboot(o *Observation) Step {
	switch {
	case o.Report == nil || o.busy():
		return call(o, Plan, reason.Restarting)
	case o.Report.NewBoot:
		return fire(Restarted, reason.Applying)
	case o.Joined && !o.drained():
		return drain(o)
	default:
		return call(o, Reboot, reason.Restarting)
	}
}

func clean(o *Observation) Step {
	switch {
	case o.busy():
		return do(Wait, SameReason)
	case o.Report != nil && o.Report.Cleaned:
		return do(Release, reason.Cleaning)
	case !o.Link.Connected:
		// Only a host that answers is given a slot: one that is gone for good would keep it for ever.
		return call(o, Connect, reason.Cleaning)
	case o.Joined && o.Node.Exists && !o.drained():
		return drain(o)
	default:
		return call(o, Clean, reason.Cleaning)
	}
}
