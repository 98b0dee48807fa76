package byoh

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/reason"
)

// known is a host that has a record, or is about to get one.
type known struct {
	name string
	// configMap is nil until the record exists.
	configMap *corev1.ConfigMap
	wanted    record.Listed
	// addresses are those that the host itself has reported.
	addresses         []string
	claimed, deleting bool
	matched           bool
}

func (h *known) isAt(addresses []netip.Addr) bool {
	return slices.ContainsFunc(addresses, func(address netip.Addr) bool {
		text := address.String()
		return text == h.wanted.Address || slices.Contains(h.addresses, text)
	})
}

// matcher pairs entries with records. A record that is left over is a host to remove, so any doubt keeps it.
type matcher struct {
	hosts []*known
	// machines names the Windows Machine at each address.
	machines map[netip.Addr]string
	// nodeAddresses are those of the Windows Nodes.
	nodeAddresses []netip.Addr
}

func (m *matcher) keepAll(why reason.Cause) {
	for _, host := range m.hosts {
		if !host.deleting {
			host.keep(why)
		}
	}
}

func (h *known) keep(why reason.Cause) {
	h.matched, h.wanted.Standing = true, record.InList
	h.wanted.TroubleReason, h.wanted.TroubleMessage = string(why.Reason), why.Message
}

func (m *matcher) match(entries []entry) {
	bySpelling := map[string]*known{}
	for _, host := range m.hosts {
		if key := identity(host.wanted.Entry); bySpelling[key] == nil || host.claimed {
			bySpelling[key] = host
		}
	}
	own := make([]*known, len(entries))
	for i, e := range entries {
		if own[i] = bySpelling[identity(e.Key)]; own[i] != nil {
			own[i].matched = true
		}
	}
	var doubt *entry
	for i, e := range entries {
		host := m.respelt(e, own[i])
		if host == nil && len(e.addresses) == 0 {
			// Until it has an address, a new entry could be a new spelling of any node that has just lost its own.
			if m.anyOrphan() {
				doubt = &entries[i]
				continue
			}
			if e.pending {
				continue
			}
		}
		if host == nil {
			host = m.add(e)
		}
		m.assign(host, e)
	}
	for _, host := range m.hosts {
		switch {
		case host.matched, host.deleting:
		case doubt == nil || !host.claimed:
			host.keep(reason.Cause{})
			host.wanted.Standing = record.Unlisted
		case !doubt.pending:
			host.keep(doubt.trouble.Reason.Because("This host is no longer listed, but is kept because the new entry %q "+
				"may mean it. %s", doubt.Key, doubt.trouble.Message))
		}
	}
}

// respelt gives the record for an entry: its own, unless that is empty and a host at its address has lost its entry.
func (m *matcher) respelt(e entry, own *known) *known {
	if own != nil && own.claimed {
		return own
	}
	i := slices.IndexFunc(m.hosts, func(h *known) bool { return !h.matched && (own == nil || h.claimed) && h.isAt(e.addresses) })
	if i < 0 {
		return own
	}
	if own != nil {
		own.matched = false
	}
	return m.hosts[i]
}

func (m *matcher) anyOrphan() bool {
	return slices.ContainsFunc(m.hosts, func(h *known) bool { return !h.matched && h.claimed && !h.deleting })
}

func (m *matcher) add(e entry) *known {
	name := record.ListedPrefix + e.Host
	// A record keeps the name of its first spelling, which another host may since have been listed under.
	if len(validation.IsDNS1123Subdomain(name)) > 0 || slices.ContainsFunc(m.hosts, func(h *known) bool { return h.name == name }) {
		name = fmt.Sprintf("%s%.6x", record.ListedPrefix, sha256.Sum256([]byte(identity(e.Key))))
	}
	host := &known{name: name}
	m.hosts = append(m.hosts, host)
	return host
}

// assign brings a record up to date with its entry. A faulty entry leaves the last good values in place.
func (m *matcher) assign(host *known, e entry) {
	host.matched = true
	if host.deleting || e.pending {
		// A host that is being removed finishes, and only then gets a new record.
		return
	}
	host.wanted.Entry = e.Key
	if e.trouble != (reason.Cause{}) {
		host.keep(e.trouble)
		return
	}
	address := m.choose(e.addresses, host.wanted.Address)
	if owner := m.otherOwner(host, address); owner != "" {
		host.keep(reason.AlreadyManaged.Because("%s is already the address of %s. Take entry %q out of the list.", address, owner, e.Key))
		return
	}
	host.wanted.Address, host.wanted.Username, host.wanted.Port = address.String(), e.Username, e.Port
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
	text := address.String()
	for _, other := range m.hosts {
		if other != host && other.wanted.Address == text && (other.matched || other.claimed) && (other.claimed || host.wanted.Address != text) {
			return fmt.Sprintf("entry %q", cmp.Or(other.wanted.Entry, other.name))
		}
	}
	return ""
}
