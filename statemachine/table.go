// Package statemachine holds the states of a host, the moves between them, and the choice of the next step.
// It is pure: it calls no cluster and no host.
package statemachine

import (
	"context"
	"fmt"
	"slices"

	"github.com/looplab/fsm"
)

// State is where a host stands. Trouble is never a state: it is a Reason on one.
type State string

const (
	// Provisioning means that no host has accepted our login yet.
	Provisioning State = "Provisioning"
	// Configuring means that the host is being brought to its spec.
	Configuring State = "Configuring"
	// Rebooting means that a restart was ordered. Only a new boot identity ends it.
	Rebooting State = "Rebooting"
	// Ready means that the host matches its spec and its Node takes pods.
	Ready State = "Ready"
	// Deleting means that the host is leaving the cluster. It is final.
	Deleting State = "Deleting"
)

// States lists every state, in the order of a host's life.
var States = []State{Provisioning, Configuring, Rebooting, Ready, Deleting}

// Event moves a host from one state to another.
type Event string

// The events.
const (
	Reached         Event = "reached"
	RestartNeeded   Event = "restart needed"
	Restarted       Event = "restarted"
	Converged       Event = "converged"
	WorkToDo        Event = "work to do"
	HostKeyAccepted Event = "new host key accepted"
	Removed         Event = "removed"
)

// table holds every legal move.
var table = fsm.Events{
	move(Reached, Configuring, Provisioning),
	move(RestartNeeded, Rebooting, Configuring),
	move(Restarted, Configuring, Rebooting),
	move(Converged, Ready, Configuring),
	move(WorkToDo, Configuring, Ready),
	move(HostKeyAccepted, Provisioning, Configuring, Rebooting, Ready),
	move(Removed, Deleting, Provisioning, Configuring, Rebooting, Ready),
}

func move(event Event, to State, from ...State) fsm.EventDesc {
	desc := fsm.EventDesc{Name: string(event), Dst: string(to)}
	for _, state := range from {
		desc.Src = append(desc.Src, string(state))
	}
	return desc
}

// Valid reports whether s is one of the five states. A stored state may have been edited by hand.
func (s State) Valid() bool { return slices.Contains(States, s) }

// After gives the state that event leads to, or an error if the table has no such move.
func (s State) After(event Event) (State, error) {
	machine := fsm.NewFSM(string(s), table, nil)
	// Never the caller's context: a cancelled one leaves the library in mid-transition.
	if err := machine.Event(context.Background(), string(event)); err != nil {
		return s, fmt.Errorf("moving from %s: %w", s, err)
	}
	return State(machine.Current()), nil
}
