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
	// Patch hands an order to the agent's service, waits for its next stage within Patience, and is then like Plan.
	Patch Verb = "Patch"
	// Hold stores the request's hold. It installs and changes nothing, and its status measures nothing.
	Hold Verb = "Hold"
)

// HoldKind is how far the agent's service leaves a host to its administrator.
type HoldKind string

const (
	// NoHold has the service repair all drift.
	NoHold HoldKind = ""
	// HoldPaused leaves files and settings alone. A crashed service is still restarted, and the pod network rebuilt.
	HoldPaused HoldKind = "Paused"
	// HoldMaintenance also leaves a stopped service stopped, until the next boot. So does a request that carries it.
	HoldMaintenance HoldKind = "Maintenance"
)

// Request is one order to the agent. The agent that runs it also makes itself the host's agent service.
// An agent refuses a request with a field that it does not know.
type Request struct {
	Verb Verb `json:"verb"`
	Spec Spec `json:"spec"`
	// Now is the operator's clock, to check the host's.
	Now time.Time `json:"now"`
	// Node is the node that the request is meant for. On a host that is another, the request changes nothing,
	// and the status measures nothing and has that other name.
	Node string `json:"node,omitempty"`
	// Hold is stored by every verb but Plan and Patch.
	Hold HoldKind `json:"hold,omitempty"`
	// Proved is a revision that has worked. A host that has applied it drops its previous core, unless the verb is Plan.
	Proved string `json:"proved,omitempty"`
	// GoBack puts the host's previous core, or with none the applied one, in the place of Spec.Core.
	// Accepting it forgets the core that failed.
	GoBack bool `json:"goBack,omitempty"`
	// StageOnly has a new core measured and its blobs staged, but never accepted.
	StageOnly bool `json:"stageOnly,omitempty"`
	// Drained allows disruptive changes.
	Drained bool `json:"drained,omitempty"`
	// Rejoin says that the Node is gone: the kubelet must register again, and the pod network be remade.
	Rejoin bool `json:"rejoin,omitempty"`
	// AwaitCertificate lets Apply wait for the kubelet's certificate. Without it Apply returns as soon as it
	// finds the kubelet in need of one, so that the operator knows to approve its request.
	AwaitCertificate bool `json:"awaitCertificate,omitempty"`
	// Patience bounds how long Apply waits at a gate, and Patch for the next stage.
	Patience time.Duration `json:"patience,omitempty"`
	// BootID is the boot that Reboot is meant to end.
	BootID string `json:"bootID,omitempty"`

	Patch PatchOrder `json:"patch,omitzero"`
}
