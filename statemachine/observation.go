package statemachine

import "github.com/winch-operator/winch/internal/reason"

// Observation is all that the choice of a host's next step depends on.
type Observation struct {
	Fate Fate
	// Hold, when set, forbids all work on the host. Note is trouble that forbids nothing.
	Hold, Note reason.Reason

	// Claimed says that the host has been given a node name, and so may have been changed.
	Claimed bool
	// Joined says that the host has been a node, so that disturbing it takes a slot and a drain.
	Joined bool
	// Outdated says that the host has not converged to today's spec.
	Outdated bool
	// CheckDue says that a Ready host has not been looked at for a while.
	CheckDue bool

	HostKeyAccepted bool
	RebootRequested bool
	Maintenance     bool

	// Slot says that the host holds a slot. Otherwise SlotWait, when set, says why it cannot have one.
	Slot     bool
	SlotWait reason.Reason

	Link Link
	// Report is nil until the agent has compared the host with today's spec.
	Report *Report
	Node   Node
}

// Fate is whether a host is meant to stay.
type Fate int

const (
	// Stays is the fate of a wanted host.
	Stays Fate = iota
	// Destroyed is that of a Machine which Machine API is deleting.
	Destroyed
	// Unlisted is that of a host to clean and release.
	Unlisted
	// Forgotten is that of an unlisted host to release without cleaning it.
	Forgotten
)

// Link is the operator's line to a host.
type Link struct {
	Connected bool
	// OldKey says that the login was with a previous key.
	OldKey bool
	// Busy says that an operation is in flight.
	Busy bool
	// Failure is why an operation last failed. BackingOff says that it is too soon to try again.
	Failure    reason.Reason
	BackingOff bool
}

// Report is what the agent last said.
type Report struct {
	// Aged says that it is time to ask again.
	Aged bool
	// NewBoot says that the boot which a restart was meant to end is over.
	NewBoot bool
	// Stalled says that a service will not start. Only a disruptive change may still help.
	Stalled      bool
	BlobsMissing bool
	Live         bool
	Disruptive   bool
	RebootNeeded bool
	// Awaits is what the host's services are waiting for, if anything.
	Awaits reason.Reason
	// Cleaned says that nothing of Winch is left on the host.
	Cleaned bool
}

func (r *Report) converged() bool {
	return !r.Stalled && !r.BlobsMissing && !r.Live && !r.Disruptive && !r.RebootNeeded && r.Awaits == ""
}

// Node is the host's Node.
type Node struct {
	Exists, Ready bool
	// Fenced says that the startup taint is on.
	Fenced   bool
	Cordoned bool
	Drained  bool
	// RejoinDue says that the Node is missing and that the kubelet will not register it unprompted.
	RejoinDue bool
}

func (n Node) serving() bool { return n.Ready && !n.Fenced }

// MayDisrupt reports whether no pod can be hurt by what is done to the host.
func (o Observation) MayDisrupt() bool {
	return !o.Joined || o.Slot && (!o.Node.Exists || o.Node.Cordoned && o.Node.Drained)
}

func (o Observation) mustVacate() bool { return o.WantsDisruption() && !o.MayDisrupt() }

// WantsDisruption reports whether something is pending that a serving node must be drained for.
func (o Observation) WantsDisruption() bool {
	return o.Fate == Unlisted || o.Maintenance || o.RebootRequested ||
		o.Report != nil && (o.Report.Disruptive || o.Report.RebootNeeded)
}
