package guard

import (
	"maps"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/host/instances"
	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/rules/finding"
)

var (
	entryRemoved = finding.Declare("entry-removed", "The change takes nodes out of the cluster")
	entryKnown   = finding.Declare("entry-known", "A new address is that of a Windows Machine, or of a host that is listed by name")
)

// ListChange is List for a request: only a fault that it introduces is denied, and a change that passes draws a
// warning for what it does to the hosts. stored is nil for a new list. readHosts gives the hosts' records.
func ListChange(stored, list *corev1.ConfigMap, readHosts func() ([]client.Object, error)) finding.List {
	findings := finding.Introduced(List, stored, list)
	if stored != nil && len(stored.Data) > instances.MaxEntries {
		// No entry of so long a list was read, so the faults of those that stay are not new.
		kept := maps.Clone(stored.Data)
		maps.DeleteFunc(kept, func(key, _ string) bool { _, stays := list.Data[key]; return !stays })
		findings = findings.Since(List(&corev1.ConfigMap{Data: kept}))
	}
	if len(findings.With(finding.Deny)) > 0 || stored != nil && maps.Equal(stored.Data, list.Data) {
		return findings
	}
	hosts, err := readHosts()
	if err != nil {
		return append(findings, finding.Unchecked("data", err))
	}
	return append(findings, effects(hosts, stored, list)...)
}

// effects warns of what a sound list will do to the hosts that Winch has.
func effects(hosts []client.Object, stored, list *corev1.ConfigMap) finding.List {
	listed := keysByHost(list)
	added := maps.Clone(listed)
	for host := range keysByHost(stored) {
		delete(added, host)
	}
	var findings finding.List
	var removed []string
	for _, host := range hosts {
		configMap, isListed := host.(*corev1.ConfigMap)
		if !isListed {
			if key := added[record.Read(host).Address]; key != "" {
				findings = append(findings, entryKnown.Warn(dataPath(key), "",
					"is the host of Machine %s, so the entry will be refused; remove it", host.GetName()))
			}
			continue
		}
		entry := record.ReadListed(configMap)
		byEntry := listed[instances.Host(entry.Entry)]
		if key := added[entry.Address]; key != "" && byEntry != "" && byEntry != key {
			findings = append(findings, entryKnown.Warn(dataPath(key), "", "is the same host as %q; keep one of them", byEntry))
		}
		if entry.Standing == record.InList && byEntry == "" && listed[entry.Address] == "" {
			if node := record.Read(host).Node; node != "" {
				removed = append(removed, node+" ("+entry.Entry+")")
			}
		}
	}
	return append(findings, removals(removed, slices.ContainsFunc(slices.Collect(maps.Keys(added)), isName))...)
}

func removals(nodes []string, namesAdded bool) finding.List {
	unless := ""
	if namesAdded {
		// Admission asks no DNS server, so it cannot tell a removal from a respelling.
		unless = ", unless a new entry resolves to the same host"
	}
	slices.Sort(nodes)
	var findings finding.List
	// A few to a line, because the API server may cut a long warning.
	for some := range slices.Chunk(nodes, 3) {
		findings = append(findings, entryRemoved.Warn("data", "", "this change will drain and remove node %s%s", strings.Join(some, ", "), unless))
	}
	return findings
}

// keysByHost maps each address in a list, which may be nil, to its key.
func keysByHost(list *corev1.ConfigMap) map[string]string {
	keys := map[string]string{}
	if list != nil {
		for key := range list.Data {
			keys[instances.Host(key)] = key
		}
	}
	delete(keys, "")
	return keys
}

func isName(host string) bool {
	_, err := netip.ParseAddr(host)
	return err != nil
}
