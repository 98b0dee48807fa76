package statemachine

import (
	"cmp"

	"github.com/winch-operator/winch/internal/reason"
)

func configuring(o Observation) Step {
	if o.Maintenance && o.Joined {
		return maintenance(o)
	}
	if step, pending := ask(o, reason.Applying); pending {
		return step
	}
	for _, stage := range []func(Observation) (Step, bool){restart, stall, change, disrupt} {
		if step, pending := stage(o); pending {
			return step
		}
	}
	return finish(o)
}

// restart comes as soon as it is allowed, since it may cure whatever else is wrong.
func restart(o Observation) (Step, bool) {
	wanted := o.Report.RebootNeeded || o.RebootRequested && (!o.Report.Disruptive || o.Report.Stalled)
	return Step{Event: RestartNeeded, Reason: reason.Restarting}, wanted && o.MayDisrupt() && !o.Report.BlobsMissing
}

// stall leaves a service that will not start alone for a while, but makes way for a change that may mend it.
func stall(o Observation) (Step, bool) {
	if o.mustVacate() {
		return vacate(o), o.Report.Stalled
	}
	return Step{Reason: o.Link.Failure}, o.Report.Stalled
}

// change does all that is allowed now. Blobs are staged, and live changes made, while the node still serves.
func change(o Observation) (Step, bool) {
	switch report := o.Report; {
	case report.BlobsMissing:
		return work(o, Apply, reason.Applying), true
	case o.Node.RejoinDue:
		return work(o, Rejoin, reason.NodeMissing), true
	case report.Live && report.Awaits == "", report.Disruptive && o.MayDisrupt():
		return work(o, Apply, reason.Applying), true
	default:
		return work(o, ProveKey, reason.Applying), o.Link.OldKey && !report.Live
	}
}

// disrupt drains the node for what is left. A host that must wait its turn goes on serving on the spec that it has.
func disrupt(o Observation) (Step, bool) {
	waits := !o.Slot && o.SlotWait != ""
	switch {
	case !o.mustVacate(), waits && o.Report.Awaits != "":
		return Step{}, false
	case waits && o.Node.Ready && o.Node.Fenced:
		return Step{Action: Unfence, Reason: o.SlotWait}, true
	default:
		return vacate(o), true
	}
}

func finish(o Observation) Step {
	switch {
	case o.Report.Awaits != "":
		return work(o, Await, o.Report.Awaits)
	case !o.Node.Exists:
		return Step{Reason: reason.NodeMissing}
	case !o.Node.Ready:
		return Step{Reason: reason.NodeNotReady}
	default:
		return Step{Event: Converged, Reason: cmp.Or(o.Note, reason.UpToDate)}
	}
}

// maintenance needs no word with the host, which its administrator may restart or switch off at will.
func maintenance(o Observation) Step {
	switch {
	case o.MayDisrupt():
		return Step{Action: Rest, Reason: reason.InMaintenance}
	case o.Link.Busy, o.Link.BackingOff:
		return Step{Reason: o.Link.Failure}
	default:
		return vacate(o)
	}
}
