package byoh

import (
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/winch-operator/winch/internal/host/instances"
	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/statemachine"
)

// known is a host that has a record, or is about to get one.
type known struct {
	name string
	// configMap is nil until the record exists.
	configMap *corev1.ConfigMap
	wanted    record.Listed
	// addresses are those at which the host has answered, or that it has reported.
	addresses []string
	// claimed says that the host has a node name, and deleting that its cleaning has begun.
	claimed, deleting bool
	// entry is the one that names the host, or nil.
	entry *entry
}

func labelled(configMap *corev1.ConfigMap) bool { return configMap.Labels[names.RecordLabel] == "true" }

// isRecord knows a record that has lost its label by its name and by what Winch wrote in it.
func isRecord(configMap *corev1.ConfigMap) bool {
	written := configMap.Annotations[names.Memory] != "" || record.ReadListed(configMap).Standing != ""
	return labelled(configMap) || strings.HasPrefix(configMap.Name, record.ListedPrefix) && written
}

func readKnown(configMap *corev1.ConfigMap) *known {
	stored := record.Read(configMap)
	host := &known{
		name: configMap.Name, configMap: configMap, wanted: record.ReadListed(configMap), addresses: append(stored.Addresses, stored.Address),
		claimed: stored.Node != "", deleting: stored.State == statemachine.Deleting,
	}
	if _, err := netip.ParseAddr(host.wanted.Address); err != nil {
		host.wanted.Address = stored.Address
	}
	return host
}

// stale reports whether the record has to be written.
func (h *known) stale() bool {
	if h.configMap == nil || !labelled(h.configMap) || record.Restored(h.configMap) {
		return true
	}
	for key, value := range h.wanted.Data() {
		if h.configMap.Data[key] != value {
			return true
		}
	}
	return record.ReadListed(h.configMap) != h.wanted
}

// damaged reports whether the record no longer says which entry it is for.
func (h *known) damaged() bool { return instances.Host(h.wanted.Entry) == "" }

func (h *known) keep(why reason.Cause) {
	h.wanted.Standing = record.InList
	h.wanted.TroubleReason, h.wanted.TroubleMessage = string(why.Reason), why.Message
}

func (h *known) isAt(addresses []netip.Addr) bool {
	return h.seenAt(addresses) || slices.ContainsFunc(addresses, func(address netip.Addr) bool { return address.String() == h.wanted.Address })
}

func (h *known) seenAt(addresses []netip.Addr) bool {
	return slices.ContainsFunc(addresses, func(address netip.Addr) bool { return slices.Contains(h.addresses, address.String()) })
}

// fit ranks the records that name one entry, as two do when the data of one has been pasted over the other's.
func (h *known) fit(e *entry) int {
	switch {
	case !h.claimed:
		return 0
	case h.seenAt(e.addresses):
		return 3
	case h.name == record.ListedPrefix+e.Host:
		return 2
	default:
		return 1
	}
}

// holds reports whether the host has a claim to an address. One whose name now leads elsewhere has given it up.
func (h *known) holds(address netip.Addr) bool {
	if h.wanted.Address != address.String() {
		return false
	}
	if h.entry == nil {
		return h.claimed
	}
	return h.deleting || len(h.entry.addresses) == 0 || slices.Contains(h.entry.addresses, address)
}
