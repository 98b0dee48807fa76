// Package instances reads the windows-instances ConfigMap, the list of hosts that administrators bring themselves.
package instances

import (
	"fmt"
	"maps"
	"slices"
)

// MaxEntries is the length of the longest list that is read.
const MaxEntries = 1000

// Entry is one listed host.
type Entry struct {
	// Key is the address as it was typed.
	Key string
	// Host is an IPv4 address, or a DNS name in lower case without a trailing dot.
	Host     string
	Username string
	// Port is zero for the operator's default.
	Port uint16
	// Pool is empty for the default pool.
	Pool string
}

// Fault is one thing wrong with the list. It is never a sign that a host was removed.
type Fault struct {
	// Key is empty when the list as a whole cannot be read, in which case there are no entries.
	Key string
	// Host is empty when the key is no address, so the entry could mean any host.
	Host string
	// Duplicate tells an address that is listed twice from a malformed entry. One key can have both faults.
	Duplicate bool
	// Message gives the cause and the fix. It does not quote the value, where people put passwords.
	Message string
}

// Parse gives the sound entries and the faults of the others, both sorted by key.
func Parse(data map[string]string) ([]Entry, []Fault) {
	if len(data) > MaxEntries {
		return nil, []Fault{{Message: fmt.Sprintf("the list has %d entries, over the limit of %d; remove some", len(data), MaxEntries)}}
	}
	keys := slices.Sorted(maps.Keys(data))
	hosts := make([]string, len(keys))
	spellings := make(map[string][]string, len(keys))
	for i, key := range keys {
		hosts[i] = Host(key)
		spellings[hosts[i]] = append(spellings[hosts[i]], key)
	}

	entries := make([]Entry, 0, len(keys))
	var faults []Fault
	// Most entries of a long list have the same value, which is the slow part to read.
	sound := map[string]Entry{}
	for i, key := range keys {
		if hosts[i] == "" {
			faults = append(faults, Fault{Key: key, Message: badAddress})
			continue
		}
		entry, isSound := sound[data[key]]
		if !isSound {
			if err := entry.readSettings(data[key]); err != nil {
				faults = append(faults, Fault{Key: key, Host: hosts[i], Message: fmt.Sprintf("%v; %s", err, rightForm)})
			} else {
				sound[data[key]], isSound = entry, true
			}
		}
		entry.Key, entry.Host = key, hosts[i]
		if same := spellings[entry.Host]; len(same) > 1 {
			other := same[0]
			if other == key {
				other = same[1]
			}
			message := fmt.Sprintf("the entry is a duplicate: %q is the same address; keep one of them", other)
			faults = append(faults, Fault{Key: key, Host: entry.Host, Duplicate: true, Message: message})
		} else if isSound {
			entries = append(entries, entry)
		}
	}
	return entries, faults
}
