package inventory

import (
	"cmp"
	"strings"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/statemachine"
)

// Kind says where a host came from.
type Kind string

// The kinds of host.
const (
	Machine Kind = "Machine"
	Listed  Kind = "Listed"
)

// Host is a Machine or a listed host, with its record.
type Host struct {
	// Name is the Machine's name or the list's entry.
	Name string
	Kind Kind
	// Object holds the record, and takes the administrator's annotations.
	Object client.Object
	// NodeObject is nil if the host has no Node.
	NodeObject *corev1.Node
	// Unlisted says that the operator has seen the host leave the list.
	Unlisted bool
	record.Record
}

func machineHost(machine *machinev1beta1.Machine) Host {
	host := Host{Name: machine.Name, Kind: Machine, Object: machine, Record: record.Read(machine)}
	if node := machine.Status.NodeRef; node != nil {
		host.Node = cmp.Or(host.Node, node.Name)
	}
	if ips := record.InternalIPs(machine.Status.Addresses); len(ips) > 0 {
		host.Address = cmp.Or(host.Address, ips[0].String())
	}
	return host
}

func listedHost(configMap *corev1.ConfigMap) Host {
	listed := record.ReadListed(configMap)
	host := Host{
		Name: cmp.Or(listed.Entry, strings.TrimPrefix(configMap.Name, record.ListedPrefix)),
		Kind: Listed, Object: configMap, Unlisted: listed.Standing == record.Unlisted, Record: record.Read(configMap),
	}
	host.Address = cmp.Or(host.Address, listed.Address)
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
