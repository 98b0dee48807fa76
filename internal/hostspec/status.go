package hostspec

import "slices"

// Status is the agent's answer to every request: the host as it now is, against the request's spec.
type Status struct {
	Identity Identity `json:"identity"`
	Windows  Windows  `json:"windows,omitzero"`
	// Installed says that Winch or upstream has set this host up before.
	Installed bool     `json:"installed,omitempty"`
	Problem   *Problem `json:"problem,omitempty"`
	// Ailing says which service keeps failing that no pod needs, and that the core on trial has not changed.
	Ailing string `json:"ailing,omitempty"`
	// Warnings are faults that stop no work.
	Warnings []string `json:"warnings,omitempty"`
	// Revision is that of the core that the host has applied.
	Revision string `json:"revision,omitempty"`
	// HasPrevious says that the host keeps an earlier core to go back to.
	HasPrevious bool `json:"hasPrevious,omitempty"`
	// Hold is the one that the host has stored.
	Hold HoldKind `json:"hold,omitempty"`
	// Patch is the latest run.
	Patch PatchStatus `json:"patch,omitzero"`
	// Repairs are the latest few, oldest first.
	Repairs []Repair `json:"repairs,omitempty"`
	// MissingBlobs are the hashes that must be uploaded before the core can be applied.
	MissingBlobs []string `json:"missingBlobs,omitempty"`
	// Live and Disruptive are the changes still to make. Starting a stopped service
	// and repairing a file are live. A restart of the host is in RebootNeeded alone.
	Live       []Change `json:"live,omitempty"`
	Disruptive []Change `json:"disruptive,omitempty"`
	// RebootNeeded says that a change which was already made takes effect only after a restart.
	RebootNeeded bool `json:"rebootNeeded,omitempty"`
	// NeedsCertificate says that the kubelet runs and has no valid client certificate.
	NeedsCertificate bool `json:"needsCertificate,omitempty"`
	// WaitingAt is the first gate that is still shut, when nothing else can be done until it opens.
	WaitingAt Gate `json:"waitingAt,omitempty"`
	// Removed says that Remove has finished.
	Removed bool `json:"removed,omitempty"`
}

// Converged reports whether the host matches the spec, with every service running.
func (s *Status) Converged() bool {
	return s.Problem == nil && !s.RebootNeeded && !s.NeedsCertificate && s.WaitingAt == "" &&
		len(s.MissingBlobs)+len(s.Live)+len(s.Disruptive) == 0
}

// RestartsKubelet reports whether that is among the disruptive changes.
func (s *Status) RestartsKubelet() bool {
	return slices.Contains(s.Disruptive, RestartService.Of("kubelet"))
}

// Identity is who the host says it is.
type Identity struct {
	// BootID differs after every restart. It is set even when the status holds a problem, but for NotAdministrator.
	BootID string `json:"bootID"`
	// NodeName is the name that the kubelet registers, once any rename has taken effect.
	NodeName string `json:"nodeName,omitempty"`
	// Names are the host's own name and its fully qualified form, in lower case.
	Names []string `json:"names,omitempty"`
	// Addresses are the host's own IPv4 addresses, without those of the pod network.
	Addresses []string `json:"addresses,omitempty"`
}

// Problem is why the agent cannot go on. Its message says what was found and what to do, and holds no secret.
type Problem struct {
	Kind    ProblemKind `json:"kind"`
	Message string      `json:"message"`
}

// ProblemKind becomes the reason on the host's state.
type ProblemKind string

// Problems found before a host is changed.
const (
	WindowsSetupRunning  ProblemKind = "WindowsSetupRunning"
	UnsupportedWindows   ProblemKind = "UnsupportedWindows"
	NotAdministrator     ProblemKind = "NotAdministrator"
	DiskFull             ProblemKind = "DiskFull"
	ClockSkew            ProblemKind = "ClockSkew"
	ForeignContainerd    ProblemKind = "ForeignContainerd"
	VXLANPortUnsupported ProblemKind = "VXLANPortUnsupported"
	APIServerUnreachable ProblemKind = "APIServerUnreachable"
	AddressNotOnHost     ProblemKind = "AddressNotOnHost"
)

// Problems met while changing it.
const (
	// AgentFailed says that the new agent did not start as a service, and that any previous one is back.
	AgentFailed   ProblemKind = "AgentFailed"
	ServiceFailed ProblemKind = "ServiceFailed"
	SetupFailed   ProblemKind = "SetupFailed"
	ApplyFailed   ProblemKind = "ApplyFailed"
)
