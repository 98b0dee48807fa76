package statemachine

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
