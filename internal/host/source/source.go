// Package source says where a host comes from: a Machine, or an entry of windows-instances. Past this package the
// two kinds of host are one.
package source

import (
	"cmp"
	"context"
	"net/netip"

	configv1 "github.com/openshift/api/config/v1"
	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/names"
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

// Source is a Machine, or the record of a listed host.
type Source interface {
	Kind() Kind
	// Name is what an administrator calls the host: the Machine's name, or the list's entry.
	Name() string
	// Pool is the one that the host names. It is empty if that is its MachineSet's to say, and there is no such set.
	Pool(Sets) string
	// NodeLabels are those that the cluster itself keeps on the host's Node.
	NodeLabels() map[string]string
	// Fate says whether the host is meant to stay.
	Fate(stored record.Record) statemachine.Fate
	// Vetted is false for a record from a backup that has yet to be compared with today's list.
	Vetted() bool

	// Addresses are those at which the host may answer. There are none until it exists.
	Addresses() []netip.Addr
	// Settings gives what is this host's own, on a platform.
	Settings(configv1.PlatformType) Settings
	// Trouble says what is wrong with the Machine or the entry, if anything.
	Trouble(context.Context, client.Reader) reason.Cause
	// LoginAdvice names what may make this host refuse Winch's key.
	LoginAdvice(platform configv1.PlatformType, joined bool) string

	// LinkedNode is the name of the Node that the cluster has linked to the host, if it has.
	LinkedNode() string
	// Owns reports whether the cluster says that a Node is this host's.
	Owns(*corev1.Node) bool
	// Aliases are those by which any Node that it owns can be found.
	Aliases() []string
	// MarkNode puts on a Node, in memory, what a host of this kind has there. Joining says that it is about to serve
	// for the first time.
	MarkNode(node *corev1.Node, joining bool)
	// Restore takes back from a Node, onto the record's object in memory, what a lost record held.
	Restore(node *corev1.Node, object client.Object)
	// MarkDisrupted tells health checks, on the record's object in memory, whether Winch has closed the node.
	MarkDisrupted(object client.Object, disrupted bool)
}

// Sets gives a MachineSet by its name, or nil.
type Sets func(name string) *machinev1beta1.MachineSet

// LastPool gives the pool that Winch last saw a host in, or else as much as the host's own object tells.
func LastPool(object client.Object, stored record.Record) string {
	return cmp.Or(stored.Membership.Name, Of(object).Pool(func(string) *machinev1beta1.MachineSet { return nil }), names.DefaultPool)
}

// NamedPool gives the pool that a host names. One whose MachineSet is gone stays where it was.
func NamedPool(object client.Object, stored record.Record, sets Sets) string {
	return cmp.Or(Of(object).Pool(sets), stored.Membership.Name, names.DefaultPool)
}

// Settings are the host's own part of its login and of its spec.
type Settings struct {
	User string
	// Port is zero for the operator's default.
	Port                 uint16
	ComputerName, NodeIP string
}

// Of gives the source behind an object that holds a record.
func Of(object client.Object) Source {
	if machine, ok := object.(*machinev1beta1.Machine); ok {
		return machineSource{machine}
	}
	configMap := object.(*corev1.ConfigMap)
	return listedSource{configMap, record.ReadListed(configMap)}
}

// keysFileAdvice fits any host whose keys an administrator puts there.
const keysFileAdvice = "the public key of cloud-private-key is in " + hostspec.AuthorizedKeysPath + ", and that this file is UTF-8 (Windows " +
	"PowerShell's > writes UTF-16) and open only to Administrators and SYSTEM"
