package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/winch-operator/winch/test/sandbox/openshift"
	"github.com/winch-operator/winch/test/sandbox/resolver"
	"github.com/winch-operator/winch/test/simhost"
	"github.com/winch-operator/winch/test/simnode"
)

// Host is a simulated Windows host.
type Host struct {
	*simhost.Host
	// Software is the kubelet and its companions.
	Software *simnode.Node
	Instance openshift.Instance
	// Machine is the name of the host's Machine, and empty for a BYOH host.
	Machine string
}

// IP is the host's address, without the port.
func (h *Host) IP() string { return h.Instance.Address.String() }

// DNSName is a name that the sandbox's resolver knows.
func (h *Host) DNSName() string {
	return strings.ToLower(cmp.Or(h.Machine, h.Instance.ComputerName)) + "." + resolver.Domain
}

// Hosts gives all that exist, in the order of their addresses.
func (s *Sandbox) Hosts() []*Host {
	s.cloud.mu.Lock()
	defer s.cloud.mu.Unlock()
	return slices.SortedFunc(maps.Values(s.cloud.hosts), func(a, b *Host) int { return a.Instance.Address.Compare(b.Instance.Address) })
}

// Host finds one by its address, its DNS name, or the name of its Machine or Node.
func (s *Sandbox) Host(name string) (*Host, error) {
	clean := cleanHostName(name)
	for _, host := range s.Hosts() {
		if clean != "" && slices.Contains([]string{host.IP(), host.DNSName(), host.Machine, host.Instance.NodeName}, clean) {
			return host, nil
		}
	}
	return nil, fmt.Errorf("no simulated host has the address or name %q", name)
}

func cleanHostName(name string) string {
	return strings.ToLower(strings.TrimSuffix(strings.TrimSpace(name), "."))
}

// AddHost turns on one more host that accepts the sandbox's key and is not listed. Every second one has PowerShell as its
// default shell. The function, if any, may change the host first.
func (s *Sandbox) AddHost(change func(*simhost.Config)) (*Host, error) {
	return s.cloud.addBYOH(change)
}

func (s *Sandbox) addBYOHHosts(context.Context) error {
	var lines strings.Builder
	for range s.options.BYOH {
		host, err := s.AddHost(nil)
		if err != nil {
			return err
		}
		s.BYOH = append(s.BYOH, host)
		fmt.Fprintln(&lines, host.IP(), host.DNSName())
	}
	return s.writeFile("byoh", []byte(lines.String()))
}
