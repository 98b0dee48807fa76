package webhooks

import (
	"context"
	"maps"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/finding"
	"github.com/winch-operator/winch/internal/guard"
	"github.com/winch-operator/winch/internal/instances"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/record"
)

var (
	entryRemoved = finding.Declare("entry-removed", "The change takes nodes out of the cluster")
	entryKnown   = finding.Declare("entry-known", "A new address is that of a Windows Machine, or of a host that is listed by name")
)

func (j judge) instances(ctx context.Context, c change[corev1.ConfigMap]) finding.List {
	if c.object.Namespace != j.namespace || c.object.Name != names.InstanceList {
		return nil
	}
	findings := c.introduced(guard.List)
	if len(findings.With(finding.Deny)) > 0 || c.stored != nil && maps.Equal(c.stored.Data, c.object.Data) {
		return findings
	}
	hosts, err := record.Objects(ctx, j.cache, j.namespace)
	if err != nil {
		return append(findings, finding.Unchecked("data", err))
	}
	return append(findings, effects(hosts, c)...)
}

// effects warns of what a sound list will do to the hosts that Winch has.
func effects(hosts []client.Object, c change[corev1.ConfigMap]) finding.List {
	listed := keysByHost(c.object)
	added := maps.Clone(listed)
	for host := range keysByHost(c.stored) {
		delete(added, host)
	}
	var findings finding.List
	var removed []string
	for _, host := range hosts {
		configMap, isListed := host.(*corev1.ConfigMap)
		if !isListed {
			if key := added[record.Read(host).Address]; key != "" {
				findings = append(findings, entryKnown.Warn("data["+key+"]", "",
					"is the host of Machine %s, so the entry will be refused; remove it", host.GetName()))
			}
			continue
		}
		entry := record.ReadListed(configMap)
		byEntry := listed[instances.Host(entry.Entry)]
		if key := added[entry.Address]; key != "" && byEntry != "" && byEntry != key {
			findings = append(findings, entryKnown.Warn("data["+key+"]", "", "is the same host as %q; keep one of them", byEntry))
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
