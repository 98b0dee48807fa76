package inventory

import (
	"slices"

	"github.com/winch-operator/winch/internal/ssh/keyring"
)

// OldKey is a former cloud-private-key.
type OldKey struct {
	Hash, Fingerprint string
	keyring.Dates
	// Holders names the hosts that have yet to move from it.
	Holders []string
	// InTemplate says that a Machine came up with this key after its replacement, and that none has come up with the
	// current key since. A template or image must then still hold it.
	InTemplate bool
}

// OnOldKey reports whether a host has yet to move to the current login key.
func (i Inventory) OnOldKey(host Host) bool {
	return host.Applied.Key != "" && i.Fleet.Target.Key != "" && host.Applied.Key != i.Fleet.Target.Key
}

// OldKeys gives the keyring's keys but for the current one, in the order in which they were replaced.
func (i Inventory) OldKeys(ring keyring.Ring) []OldKey {
	var keys []OldKey
	for _, hash := range ring.Hashes() {
		if hash == i.Fleet.Target.Key {
			continue
		}
		key := OldKey{Hash: hash, Fingerprint: ring.Fingerprint(hash), Dates: ring.Dates(hash)}
		key.Holders = Names(i.Filter(func(host Host) bool { return host.Applied.Key == hash }))
		key.InTemplate = key.Used.After(key.Replaced) && !slices.ContainsFunc(i.Hosts, func(host Host) bool {
			return host.JoinKey == i.Fleet.Target.Key && host.Object.GetCreationTimestamp().After(key.Used)
		})
		keys = append(keys, key)
	}
	slices.SortStableFunc(keys, func(a, b OldKey) int { return a.Replaced.Compare(b.Replaced) })
	return keys
}
