package statemachine

import (
	"cmp"

	"github.com/winch-operator/winch/internal/reason"
)

// Turn is what a joined host wants of the rollout.
type Turn struct {
	// Revision is the one to take, if any.
	Revision string
	// Patch is the batch of Windows updates to install, if any. It never shares a turn with a revision, so that a
	// failure has one thing to blame.
	Patch string
	// Slot says that its node must be drained.
	Slot bool
}

// WantedTurn gives the turn that the host would take now. It leaves out a revision that the rollout holds back.
func (o *Observation) WantedTurn() Turn {
	switch {
	case !o.Joined:
		return Turn{}
	case o.Maintenance, o.Fate == Unlisted:
		return Turn{Slot: true}
	}
	turn := Turn{Slot: o.RebootRequested}
	if o.Behind() && o.Permit.Revision {
		turn.Revision = o.Target
	} else if turn.Patch = o.wantedBatch(); turn.Patch != "" {
		turn.Slot = true
	}
	if o.Report == nil {
		// Until the agent says otherwise, a revision needs what it was granted.
		turn.Slot = turn.Slot || turn.Revision != "" && o.Disruption.Slot
		return turn
	}
	// With no revision to take, a disruptive change is to the host's own part of the spec, such as its address.
	drains := o.Report.Disruptive && (turn.Revision != "" || !o.Behind())
	turn.Slot = turn.Slot || drains || o.Report.RebootNeeded
	return turn
}

// Behind reports whether the host runs another revision than its target.
func (o *Observation) Behind() bool { return o.Target != "" && o.Runs() != o.Target }

func (o *Observation) maintenanceWanted() bool { return o.Joined && o.Maintenance && o.Fate == Stays }

// waitReason says why the host does not have the turn that it needs. It is empty if it needs none.
func (o *Observation) waitReason() reason.Reason {
	switch {
	case o.WantedTurn().Slot:
		return cmp.Or(o.Permit.SlotWait, reason.Applying)
	case o.patchReason() != SameReason:
		return o.patchReason()
	case o.Joined && o.Behind():
		return cmp.Or(o.Permit.RevisionWait, reason.Applying)
	default:
		return SameReason
	}
}

// Queue says which of the rollout's queues a host waits in.
type Queue int

const (
	// NotQueued is for a host that needs no slot, or could not use one just now.
	NotQueued Queue = iota
	// Requests is for a restart, a patch, a maintenance or a removal.
	Requests
	// Upgrades is for a revision.
	Upgrades
)

// Queue says whether the host would take a slot as soon as it was allowed one.
func (o *Observation) Queue() Queue {
	d, wanted := o.Disruption, o.WantedTurn()
	able := o.maintenanceWanted() || o.Report != nil && !o.Link.Failing && !o.Link.Barred
	upgrade := o.Behind() && o.Report != nil && o.Report.Disruptive
	request := wanted.Slot && wanted.Revision == ""
	needsSlot := wanted.Slot
	if d.Begun() {
		// Whatever else is wanted of the host waits for this turn to end.
		needsSlot = o.disruptive() || o.Report != nil && o.Report.RebootNeeded
	}
	switch {
	case !o.Joined, o.Frozen, o.Paused, o.Fate == Destroyed, d.Slot, !able:
		return NotQueued
	case d.Phase == "" && upgrade && !request && (!o.Permit.Revision || !o.Permit.Slot):
		return Upgrades
	case needsSlot && !o.Permit.Slot:
		return Requests
	default:
		return NotQueued
	}
}

func turnReason(o *Observation) reason.Reason {
	switch {
	case o.Disruption.Phase == GoingBack:
		return reason.GoingBack
	case o.Disruption.Slot:
		return reason.Draining
	default:
		return reason.Applying
	}
}

// prepare is for a host that has its turn and is still untouched. Every pass asks again whether the turn is wanted
// and allowed, so whatever is taken back, halted or overtaken frees the node at once.
func prepare(o *Observation) Step {
	d, wanted := o.Disruption, o.WantedTurn()
	// An administrator may be at work on a host in maintenance, so trouble elsewhere does not end that.
	held := o.maintenanceWanted() && d.Phase == Drained && (o.Node.Cordoned || !o.Node.Exists)
	silent := (o.Link.Failing || o.Link.Barred) && !o.maintenanceWanted()
	switch {
	case held && !o.drained() && !o.busy():
		// A new operator makes sure that no pod came while nobody was looking.
		return do(drain(o).Action, o.Node.DrainFailure)
	case held && o.Link.Doing == Drain:
		return do(Wait, SameReason)
	case held:
		return hold(o, reason.InMaintenance)
	case wanted == (Turn{}), wanted.Slot && !o.Permit.Slot, silent:
		return do(ReturnTurn, SameReason)
	case wanted != (Turn{Revision: d.Revision, Patch: d.Patch, Slot: d.Slot}):
		return do(TakeTurn, SameReason)
	case o.busy():
		return do(Wait, SameReason)
	}
	if !o.maintenanceWanted() {
		// A drain can last for days. The host must answer just before it starts, and again just after it ends.
		draining := d.Slot && o.Node.Cordoned && !o.drained()
		if o.Report == nil || o.Report.Aged && !draining {
			return call(o, Plan, SameReason)
		}
		if step, pending := converge(o); pending && !o.Report.Stalled && o.Fate == Stays && !o.Node.RejoinDue {
			return do(step.Action, SameReason)
		}
	}
	switch {
	case d.Slot && !o.drained():
		return drain(o)
	case d.Slot && d.Phase != Drained:
		return do(MarkDrained, SameReason)
	case !o.Link.Connected:
		return call(o, Connect, SameReason)
	case o.Fate == Unlisted:
		return fire(Removed, reason.Cleaning)
	default:
		return do(Begin, reason.Applying)
	}
}

// drain gives the step towards a node that is cordoned and empty.
func drain(o *Observation) Step {
	switch {
	case !o.Disruption.Slot && o.Permit.Slot:
		return do(TakeSlot, SameReason)
	case !o.Disruption.Slot:
		return do(Wait, o.Permit.SlotWait)
	case !o.Node.Cordoned:
		return do(Cordon, reason.Draining)
	case o.Node.DrainDue:
		return do(Drain, cmp.Or(o.Node.DrainFailure, reason.Draining))
	default:
		return do(Wait, o.Node.DrainFailure)
	}
}
