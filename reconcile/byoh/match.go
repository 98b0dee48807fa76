package byoh

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/netip"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
)

// matcher pairs entries with records. A record that is left over is a host to remove, so any doubt keeps it.
type matcher struct {
	hosts []*known
	// machines names the Windows Machine at each address.
	machines map[netip.Addr]string
	// nodeAddresses are those of the Windows Nodes.
	nodeAddresses []netip.Addr
	// takenNames are those of ConfigMaps that are no records.
	takenNames []string
}

func (m *matcher) keepAll(why reason.Cause) {
	for _, host := range m.hosts {
		if !host.deleting {
			host.keep(why)
		}
	}
}

func (m *matcher) match(entries []entry) {
	paired := m.pair(entries)
	hasOrphan := slices.ContainsFunc(m.hosts, func(h *known) bool { return h.entry == nil && h.claimed && !h.deleting })
	// A doubtful entry could be a new spelling of a node that has just lost its own, or what is left of a garbled list.
	var doubt *entry
	var awaitsLookup bool
	for i, host := range paired {
		e := &entries[i]
		switch {
		case host != nil:
			awaitsLookup = awaitsLookup || e.pending && !host.claimed
		case hasOrphan && (e.malformed || len(e.addresses) == 0):
			// It gets no record, so that it is still new, and still in doubt, at the next pass.
			doubt = e
			continue
		case e.pending:
			continue
		default:
			host = m.add(e)
		}
		m.assign(host)
	}
	for _, host := range m.hosts {
		switch {
		case host.entry != nil, host.deleting:
		case host.claimed && host.damaged():
			host.keep(reason.InvalidEntry.Because("The ConfigMap %s has lost its data, and no entry of %s matches this host. "+
				"List it again. To remove the host, take that entry out afterwards.", host.name, names.InstanceList))
		case host.claimed && doubt != nil:
			host.keep(doubt.mayMean())
		case host.claimed && awaitsLookup:
			// Every name is pending just after a start. That begins no removal, and calls none off.
		default:
			host.keep(reason.Cause{})
			host.wanted.Standing = record.Unlisted
		}
	}
}

// pair gives each entry's record, or nil: first by spelling, and then by address for the records that are left.
func (m *matcher) pair(entries []entry) []*known {
	bySpelling := map[string][]*known{}
	for _, host := range m.hosts {
		key := identity(host.wanted.Entry)
		bySpelling[key] = append(bySpelling[key], host)
	}
	paired := make([]*known, len(entries))
	for i := range entries {
		e := &entries[i]
		if rivals := bySpelling[identity(e.Key)]; len(rivals) > 0 {
			paired[i] = slices.MaxFunc(rivals, func(a, b *known) int { return cmp.Compare(a.fit(e), b.fit(e)) })
			paired[i].entry = e
		}
	}
	for i := range entries {
		e, own := &entries[i], paired[i]
		if host := m.respelt(e, own); host != nil {
			if own != nil {
				own.entry = nil
			}
			paired[i], host.entry = host, e
		}
	}
	return paired
}

// respelt gives a host that has lost its entry and that this one means, unless the entry's own record has a node.
func (m *matcher) respelt(e *entry, own *known) *known {
	if own != nil && own.claimed {
		return nil
	}
	addresses := e.addresses
	if own != nil && len(addresses) == 0 {
		if last, err := netip.ParseAddr(own.wanted.SameAs); err == nil {
			addresses = []netip.Addr{last}
		}
	}
	for _, host := range m.hosts {
		if host.entry == nil && (own == nil || host.claimed) && (host.isAt(addresses) || host.damaged() && host.name == record.ListedPrefix+e.Host) {
			return host
		}
	}
	return nil
}

func (m *matcher) add(e *entry) *known {
	name := record.ListedPrefix + e.Host
	// A record keeps the name of its first spelling, which another host may since have been listed under.
	taken := slices.Contains(m.takenNames, name) || slices.ContainsFunc(m.hosts, func(h *known) bool { return h.name == name })
	if taken || len(validation.IsDNS1123Subdomain(name)) > 0 {
		name = fmt.Sprintf("%s%.6x", record.ListedPrefix, sha256.Sum256([]byte(identity(e.Key))))
	}
	host := &known{name: name, entry: e}
	m.hosts = append(m.hosts, host)
	return host
}

// assign brings a record up to date with its entry. A faulty entry leaves the last good values in place.
func (m *matcher) assign(host *known) {
	if host.deleting {
		// A host that is being cleaned finishes, and only then gets a new record.
		return
	}
	e := host.entry
	host.wanted.Entry, host.wanted.Standing = e.Key, record.InList
	if e.pending {
		return
	}
	if e.trouble != (reason.Cause{}) {
		host.keep(e.trouble)
		return
	}
	address := m.choose(e.addresses, host.wanted.Address)
	if owner := m.otherOwner(host, address); owner != "" {
		host.wanted.SameAs = address.String()
		host.keep(reason.AlreadyManaged.Because("%s is already the address of %s. Take entry %q out of the list.", address, owner, e.Key))
		return
	}
	host.wanted.Address, host.wanted.SameAs, host.wanted.Username, host.wanted.Port = address.String(), "", e.Username, e.Port
	host.wanted.Pool = e.Pool
	host.keep(reason.Cause{})
}

// choose picks, among a name's addresses, the one in use by the record or else by a Node.
func (m *matcher) choose(addresses []netip.Addr, current string) netip.Addr {
	i := slices.IndexFunc(addresses, func(a netip.Addr) bool { return a.String() == current })
	if i < 0 {
		i = slices.IndexFunc(addresses, func(a netip.Addr) bool { return slices.Contains(m.nodeAddresses, a) })
	}
	return addresses[max(i, 0)]
}

func (m *matcher) otherOwner(host *known, address netip.Addr) string {
	if machine, ok := m.machines[address]; ok {
		return "the Machine " + machine
	}
	alreadyThere := host.wanted.Address == address.String()
	for _, other := range m.hosts {
		outranks := !alreadyThere || other.claimed && !host.claimed
		if other != host && other.holds(address) && outranks {
			return fmt.Sprintf("entry %q", cmp.Or(other.wanted.Entry, other.name))
		}
	}
	return ""
}
