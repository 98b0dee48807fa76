package statemachine

import "github.com/winch-operator/winch/internal/reason"

// Step is what to do next: fire an event, or stay in the state and take an action.
type Step struct {
	Event  Event
	Action Action
	// Reason is to be shown on the state. Empty keeps the one that is there.
	Reason reason.Reason
}

// Action is work for the driver. Each one is safe to repeat.
type Action string

// Actions on the host, which run in the background.
const (
	Connect Action = "connect"
	// ProveKey logs in afresh with the current key, so that older ones can be revoked.
	ProveKey Action = "prove key"
	Plan     Action = "plan"
	Apply    Action = "apply"
	// Await is Apply for a host that only waits for the cluster.
	Await  Action = "await"
	Rejoin Action = "rejoin"
	Reboot Action = "reboot"
	Clean  Action = "clean"
)

// Actions on the cluster.
const (
	TakeSlot Action = "take slot"
	Cordon   Action = "cordon"
	Drain    Action = "drain"
	// Unfence lets pods back onto a re-registered Node whose host still waits for a slot.
	Unfence Action = "unfence"
	// Release deletes the Node and the record of a listed host.
	Release Action = "release"
)

// Ways to do nothing.
const (
	// Wait keeps the connection and any operation in flight.
	Wait Action = ""
	// Rest drops them.
	Rest Action = "rest"
)
