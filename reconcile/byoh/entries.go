package byoh

import (
	"cmp"
	"context"
	"maps"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/winch-operator/winch/internal/host/instances"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
)

// entry is one key of the list, sound or not.
type entry struct {
	instances.Entry
	// addresses is empty for a garbled key, a lookup that failed, and one that is still pending.
	addresses          []netip.Addr
	pending, malformed bool
	trouble            reason.Cause
}

// mayMean explains to a host that has lost its entry why it stays. A lookup in flight needs no explanation.
func (e *entry) mayMean() reason.Cause {
	if e.trouble == (reason.Cause{}) {
		return e.trouble
	}
	return e.trouble.Reason.Because("This host is no longer listed, but is kept because the new entry %q may mean it. %s", e.Key, e.trouble.Message)
}

// identity is what stays the same when a key changes only its case or its final dot.
func identity(key string) string { return cmp.Or(instances.Host(key), key) }

// entries reads and resolves the list, or says why it tells nothing about any host.
func (c *controller) entries(ctx context.Context, list *corev1.ConfigMap) ([]entry, reason.Cause) {
	if list == nil || list.DeletionTimestamp != nil {
		return nil, reason.ListMissing.Because("The ConfigMap %s does not exist, which Winch does not take for "+
			"a removal. Put it back or, to remove its hosts, create it empty.", names.InstanceList)
	}
	sound, faults := instances.Parse(list.Data)
	for _, key := range slices.Sorted(maps.Keys(list.BinaryData)) {
		faults = append(faults, instances.Fault{Key: key, Host: instances.Host(key), Message: "it is under binaryData; save it as UTF-8 text"})
	}
	var entries []entry
	for _, e := range sound {
		entries = append(entries, entry{Entry: e})
	}
	for _, fault := range faults {
		if fault.Key == "" {
			return nil, reason.InvalidEntry.Because("%s cannot be read: %s", names.InstanceList, fault.Message)
		}
		if !slices.ContainsFunc(entries, func(e entry) bool { return identity(e.Key) == identity(fault.Key) }) {
			entries = append(entries, entry{
				Entry: instances.Entry{Key: fault.Key, Host: fault.Host}, malformed: true,
				trouble: reason.InvalidEntry.Because("Entry %q of %s: %s", fault.Key, names.InstanceList, fault.Message),
			})
		}
	}
	c.resolver.resolve(ctx, entries)
	return entries, reason.Cause{}
}
