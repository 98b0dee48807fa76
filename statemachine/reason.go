package statemachine

import (
	"time"

	"github.com/winch-operator/winch/internal/hostspec"
)

// Reason says why a host is in its state. The kinds of hostspec.Problem are reasons too.
type Reason string

// Work in progress.
const (
	WaitingForAddress     Reason = "WaitingForAddress"
	Connecting            Reason = "Connecting"
	Applying              Reason = "Applying"
	WaitingForCertificate Reason = "WaitingForCertificate"
	WaitingForPodNetwork  Reason = "WaitingForPodNetwork"
	NodeMissing           Reason = "NodeMissing"
	NodeNotReady          Reason = "NodeNotReady"
	Draining              Reason = "Draining"
	Restarting            Reason = "Restarting"
	UpToDate              Reason = "UpToDate"
	Cleaning              Reason = "Cleaning"
	MachineDeleting       Reason = "MachineDeleting"
)

// Waits that an administrator chose.
const (
	WaitingForSlot   Reason = "WaitingForSlot"
	WaitingForWindow Reason = "WaitingForWindow"
	WaitingForCanary Reason = "WaitingForCanary"
	Paused           Reason = "Paused"
	InMaintenance    Reason = "InMaintenance"
)

// Trouble with one host.
const (
	Unreachable       Reason = "Unreachable"
	LoginRefused      Reason = "LoginRefused"
	HostKeyMismatch   Reason = "HostKeyMismatch"
	AddressNotAllowed Reason = "AddressNotAllowed"
	NodeNameTaken     Reason = "NodeNameTaken"
	DrainBlocked      Reason = "DrainBlocked"
	InvalidZone       Reason = "InvalidZone"
	MachineFailed     Reason = "MachineFailed"
	InvalidEntry      Reason = "InvalidEntry"
	Unresolvable      Reason = "Unresolvable"
	AlreadyManaged    Reason = "AlreadyManaged"
)

// Trouble with the whole fleet.
const (
	KeyMissing        Reason = "KeyMissing"
	KeyInvalid        Reason = "KeyInvalid"
	ListMissing       Reason = "ListMissing"
	UpstreamInstalled Reason = "UpstreamInstalled"
	ClusterNotReady   Reason = "ClusterNotReady"
	NoHybridOverlay   Reason = "NoHybridOverlay"
	PayloadInvalid    Reason = "PayloadInvalid"
	PayloadTooNew     Reason = "PayloadTooNew"
	RolloutHalted     Reason = "RolloutHalted"
)

// Trouble reports whether a reason may need an administrator, as opposed to work in progress or a chosen wait.
func (r Reason) Trouble() bool {
	switch r {
	case "", WaitingForAddress, Connecting, Applying, WaitingForCertificate, WaitingForPodNetwork, Draining,
		Restarting, UpToDate, Cleaning, MachineDeleting,
		WaitingForSlot, WaitingForWindow, WaitingForCanary, Paused, InMaintenance:
		return false
	default:
		return true
	}
}

// Fleeting reports whether a reason is often over within moments on a healthy host.
func (r Reason) Fleeting() bool {
	switch r {
	case Connecting, Applying, WaitingForCertificate, WaitingForPodNetwork, WaitingForCanary, NodeMissing, NodeNotReady:
		return true
	default:
		return false
	}
}

// Endless is the patience for a reason that never draws a Warning.
const Endless time.Duration = -1

// Patience is how long a reason may last before it draws a Warning.
func (r Reason) Patience() time.Duration {
	switch r {
	case UpToDate, WaitingForSlot, WaitingForWindow, WaitingForCanary, Paused, InMaintenance,
		InvalidZone: // which has a Warning of its own
		return Endless
	case Unreachable, LoginRefused, NodeMissing, NodeNotReady, WaitingForCertificate, WaitingForPodNetwork,
		Reason(hostspec.WindowsSetupRunning):
		return 10 * time.Minute
	}
	if r.Trouble() {
		return 0
	}
	return 30 * time.Minute
}
