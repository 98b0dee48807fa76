package statemachine

import (
	"cmp"
	"time"
)

// Progress is the part of a host's record that its steps change.
type Progress struct {
	// Revision is the last one on which the host was proved.
	Revision string `json:"revision,omitempty"`
	// Unproved is a revision on which the host serves though no probe pod has started there yet.
	Unproved   string     `json:"unproved,omitempty"`
	Disruption Disruption `json:"disruption,omitzero"`
	// Failed is the revision that the host last failed on, until it next takes one.
	Failed string `json:"failed,omitempty"`
	Patch  Patch  `json:"patch,omitzero"`
}

// Phase is how far a disruption has come.
type Phase string

// The phases. In the first two the host is untouched, so the disruption can be called off at once.
const (
	// Granted means that it is the host's turn. Its node is being drained, if that is needed.
	Granted Phase = "Granted"
	// Drained means that the node was found empty. A host in maintenance stays here.
	Drained Phase = "Drained"
	// Proving means that the host is being changed, and is not opened until a pod has started on it.
	Proving Phase = "Proving"
	// GoingBack means that it is being put back on its last good revision, and proved there.
	GoingBack Phase = "GoingBack"
)

// Disruption is a host's turn to be changed, restarted, maintained or removed. Its zero value is none.
type Disruption struct {
	Phase Phase `json:"phase,omitempty"`
	// Revision is the one that the host takes in this turn, if any.
	Revision string `json:"revision,omitempty"`
	// Patch is the batch of Windows updates that it installs instead, if any.
	Patch string `json:"patch,omitempty"`
	// Dropped is the one that it is going back from, and may still have.
	Dropped string `json:"dropped,omitempty"`
	// Slot says that the turn closes the node, and so counts against the budget. Since is when it began, and
	// from the end of the drain on, when that ended.
	Slot  bool      `json:"slot,omitempty"`
	Since time.Time `json:"since,omitzero"`
	// HadNode says that the Node existed as the change began.
	HadNode bool `json:"hadNode,omitempty"`
	// Heartbeat is the Node's from before its kubelet was restarted. A Node stays Ready for most of a minute after its
	// kubelet stops, so until the heartbeat differs, Ready is the old kubelet's word and says nothing of the new one.
	Heartbeat time.Time `json:"heartbeat,omitzero"`
	// Stranded says that the last turn left a node that does not work. It stays closed, with no slot, until it is proved.
	Stranded bool `json:"stranded,omitempty"`
}

// Closed reports whether Winch keeps the node out of service.
func (d Disruption) Closed() bool { return d.Slot || d.Stranded }

// Revocable reports whether the host has its turn and is still untouched.
func (d Disruption) Revocable() bool { return d.Phase == Granted || d.Phase == Drained }

// Begun reports whether the host may have been changed in this turn.
func (d Disruption) Begun() bool { return d.Phase == Proving || d.Phase == GoingBack }

// Running gives the revision on which the host last served.
func (p Progress) Running() string { return cmp.Or(p.Unproved, p.Revision) }

// Taking gives the revision that the host may have been given and has not proved, if any.
func (p Progress) Taking() string {
	switch {
	case p.Disruption.Phase == Proving && p.Disruption.Revision != "":
		return p.Disruption.Revision
	case p.Unproved != p.Revision:
		return p.Unproved
	default:
		return ""
	}
}

// Rebuilt gives the progress of a host that was found blank. It keeps its cordon until it has joined again.
func (p Progress) Rebuilt() Progress {
	return Progress{Failed: cmp.Or(p.Taking(), p.Failed), Patch: p.Patch.failed(), Disruption: Disruption{Stranded: p.Disruption.Closed()}}
}

// After gives the host's progress once a step is decided on. It is stored before the step is taken.
func (o *Observation) After(step Step) Progress {
	p := o.Progress
	d := &p.Disruption
	switch step.Action {
	case TakeTurn:
		turn := o.WantedTurn()
		*d = Disruption{Phase: Granted, Revision: turn.Revision, Patch: turn.Patch, Slot: turn.Slot, Since: o.Now, Stranded: d.Stranded}
	case TakeSlot:
		d.Phase, d.Slot, d.Since = cmp.Or(d.Phase, Proving), true, o.Now
	case Cordon:
		if d.Phase == Drained {
			d.Phase = Granted
		}
	case ReturnTurn:
		*d = Disruption{Stranded: d.Stranded}
	case MarkDrained:
		d.Phase = Drained
	case Begin:
		d.Phase, d.HadNode, d.Since = Proving, o.Node.Exists, o.Now
		if d.Revision != "" {
			p.Failed = ""
		}
		if d.Revision != "" && o.Report.RestartsKubelet {
			d.Heartbeat = o.Node.Heartbeat
		}
	case GoBack:
		if d.Dropped = p.Taking(); !o.superseded() {
			p.Failed = cmp.Or(p.Taking(), p.Failed)
		}
		p.Unproved, d.Phase, d.Revision = "", GoingBack, ""
	case GiveUp:
		*d = Disruption{Stranded: true}
	case Doubt:
		p.Unproved = o.Report.Revision
	case Confirm:
		p.Revision, p.Unproved = p.Unproved, ""
	case Apply:
		if o.Disrupts(step) && o.Report.RestartsKubelet {
			d.Heartbeat = o.Node.Heartbeat
		}
	case Reboot:
		// The old kubelet may report until the very order, which can come long after the state was entered.
		d.Heartbeat = o.Node.Heartbeat
	}
	switch step.Event {
	case Converged:
		p = o.converged()
	case Removed:
		if o.Fate != Unlisted {
			*d = Disruption{}
		} else if d.Slot {
			d.Phase = Proving
		}
	}
	p.Patch = o.patchAfter(step)
	return p
}

func (o *Observation) converged() Progress {
	p := o.Progress
	p.Disruption = Disruption{}
	switch {
	case !o.needsProof():
	case o.Proof.Verdict == Passed:
		p.Revision, p.Unproved = o.Report.Revision, ""
	default:
		p.Unproved = o.Report.Revision
	}
	return p
}
