package hostspec

import "time"

// Format is the version of the agent's files on a host.
const Format = 1

// Verb is what the agent is asked to do. Each one is safe to repeat.
type Verb string

const (
	// Plan compares the host with the spec and changes nothing.
	Plan Verb = "Plan"
	// Apply makes every change that is allowed and possible, then waits for the services to come up.
	// With blobs missing it still enables the Containers feature, so that uploads can run meanwhile.
	Apply Verb = "Apply"
	// Reboot applies, then restarts the host if it is still on the boot that the request names.
	Reboot Verb = "Reboot"
	// Remove takes away what the agent added. The spec gives the keys, and stands in for a lost inventory.
	Remove Verb = "Remove"
)

// Request is one order to the agent. The agent that runs it also makes itself the host's agent service.
type Request struct {
	Verb Verb `json:"verb"`
	Spec Spec `json:"spec"`
	// Now is the operator's clock, to check the host's.
	Now time.Time `json:"now"`
	// Drained allows disruptive changes.
	Drained bool `json:"drained,omitempty"`
	// Rejoin says that the Node is gone: the kubelet must register again, and the pod network be remade.
	Rejoin bool `json:"rejoin,omitempty"`
	// AwaitCertificate lets Apply wait for the kubelet's certificate. Without it Apply returns as soon as it
	// finds the kubelet in need of one, so that the operator knows to approve its request.
	AwaitCertificate bool `json:"awaitCertificate,omitempty"`
	// Patience bounds how long Apply waits at a gate.
	Patience time.Duration `json:"patience,omitempty"`
	// BootID is the boot that Reboot is meant to end.
	BootID string `json:"bootID,omitempty"`
}
