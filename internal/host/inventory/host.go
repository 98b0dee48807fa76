package inventory

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/host/source"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/statemachine"
)

// Host is a Machine or a listed host, with its record.
type Host struct {
	// Name is the Machine's name or the list's entry.
	Name string
	Kind source.Kind
	// Pool is the one that Winch last saw the host in.
	Pool string
	// Object holds the record, and takes the administrator's annotations.
	Object client.Object
	// NodeObject is nil if the host has no Node.
	NodeObject *corev1.Node
	// Unlisted says that the operator has seen the host leave the list.
	Unlisted bool
	record.Record
}

func hostOf(object client.Object) Host {
	from, stored := source.Of(object), record.Read(object)
	fate := from.Fate(stored)
	host := Host{
		Name: from.Name(), Kind: from.Kind(), Pool: source.LastPool(object, stored), Object: object, Record: stored,
		Unlisted: fate == statemachine.Unlisted || fate == statemachine.Forgotten,
	}
	host.Node = cmp.Or(host.Node, from.LinkedNode())
	if addresses := from.Addresses(); len(addresses) > 0 {
		host.Address = cmp.Or(host.Address, addresses[0].String())
	}
	return host
}

// Names gives the name of each host.
func Names(hosts []Host) []string {
	var names []string
	for _, host := range hosts {
		names = append(names, host.Name)
	}
	return names
}

// Joined reports whether the host has ever converged.
func (h Host) Joined() bool { return h.Record.Joined(nil) }

// Annotated reports whether the host's record has a switch on.
func (h Host) Annotated(annotation string) bool {
	return record.SwitchedOn(h.Object, annotation)
}

// NodeAnnotated reports whether the host has a Node with a switch on.
func (h Host) NodeAnnotated(annotation string) bool {
	return h.NodeObject != nil && record.SwitchedOn(h.NodeObject, annotation)
}

// Condition sorts states and reasons by what they ask of an administrator.
type Condition string

const (
	// Settled means that there is nothing to do.
	Settled Condition = "settled"
	// Working means that Winch is on it.
	Working Condition = "working"
	// Waiting means that a budget, window, pause or maintenance holds the host.
	Waiting Condition = "waiting"
	// Trouble means that an administrator may be needed.
	Trouble Condition = "trouble"
)

// Condition gives the host's condition.
func (h Host) Condition() Condition {
	switch {
	case h.Reason.Kind() == reason.Wait:
		return Waiting
	case h.Reason.Trouble():
		return Trouble
	case h.State == statemachine.Ready && h.Reason == reason.UpToDate:
		return Settled
	default:
		return Working
	}
}
