package agent

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/winch-operator/winch/internal/hostspec"
)

// addressPatience outlasts the making of a vSwitch, which can take a minute.
const addressPatience = 90 * time.Second

// node is the name and address under which the host registers. Both are stored, so that neither a metadata
// service that is down nor a moment without a route restarts the kubelet.
type node struct {
	Name string     `json:"name,omitempty"`
	IP   netip.Addr `json:"ip,omitzero"`
}

func (h *host) nodeFor(ctx context.Context, core *hostspec.Core) (node, error) {
	n := node{Name: h.state.Node.Name, IP: h.nodeIP(core)}
	if !n.IP.IsValid() {
		return n, problem(hostspec.AddressNotOnHost, "the host has no IPv4 default route: give it one")
	}
	namesAlike := func(other *hostspec.Core) bool {
		return other != nil && other.NodeName == core.NodeName && other.ComputerName == core.ComputerName
	}
	var err error
	switch kept := h.state.Previous; {
	case namesAlike(h.state.Core):
	case kept != nil && namesAlike(&kept.Core):
		n.Name = kept.Node.Name
	default:
		n.Name, err = h.nodeName(ctx, core)
	}
	return n, err
}

func (h *host) nodeName(ctx context.Context, core *hostspec.Core) (string, error) {
	name, err := h.platformName(ctx, core)
	if err != nil {
		return "", wrap("asking the cloud's metadata service for the host's name", err)
	}
	if !hostspec.IsName(strings.ToLower(name)) {
		return "", fmt.Errorf("%.80q cannot name a Node: give the host a name of letters, digits and hyphens", name)
	}
	return strings.ToLower(name), nil
}

func (h *host) platformName(ctx context.Context, core *hostspec.Core) (string, error) {
	name := cmp.Or(core.ComputerName, h.facts.ComputerName)
	switch core.NodeName {
	case hostspec.FromAWSMetadata:
		// A host that has a vSwitch, as upstream's do, may have lost the way to the service.
		if name, err := awsName(ctx, h.sys.Metadata()); err == nil || h.restoreRoute(ctx, core) != nil {
			return name, err
		}
		return awsName(ctx, h.sys.Metadata())
	case hostspec.FromGCPMetadata:
		return gcpName(ctx, h.sys.Metadata())
	case hostspec.FromFQDN:
		return h.qualify(name), nil
	}
	return name, nil
}

func (h *host) nodeIP(core *hostspec.Core) netip.Addr {
	if address, err := netip.ParseAddr(core.NodeIP); err == nil {
		return address
	}
	return cmp.Or(h.state.Node.IP, h.facts.DefaultAddress)
}

// followAddress notices that DHCP has moved the host. A short loss says nothing: the address is gone while the vSwitch
// is made, and another adapter may hold the default route meanwhile.
func (p *pass) followAddress(context.Context) {
	address, since := p.facts.DefaultAddress, p.state.Boot.AddressLost
	lost := p.state.Core != nil && p.core.NodeIP == "" && address.IsValid() && !slices.Contains(p.facts.Addresses, p.node.IP)
	switch {
	case !lost && !since.IsZero() && !p.dry:
		p.state.Boot.AddressLost, p.unsaved = time.Time{}, true
	case lost && since.IsZero() && !p.dry:
		p.state.Boot.AddressLost, p.unsaved = p.facts.Now, true
	case lost && !since.IsZero() && p.facts.Now.Sub(since) >= addressPatience:
		p.repair(hostspec.MoveNode.Of(address.String()), func() error {
			err := p.update(func(s *state) { s.Node.IP, s.Boot.AddressLost = address, time.Time{} })
			p.node = p.state.Node
			return err
		})
	}
}

func (h *host) qualify(name string) string {
	return strings.TrimSuffix(name+"."+strings.Trim(h.facts.DNSSuffix, "."), ".")
}

func (h *host) identity(nodeName string) hostspec.Identity {
	id := hostspec.Identity{BootID: h.facts.BootID, NodeName: cmp.Or(nodeName, h.state.Node.Name)}
	for _, name := range []string{h.facts.ComputerName, h.qualify(h.facts.ComputerName)} {
		if name = strings.ToLower(name); hostspec.IsName(name) {
			id.Names = withFold(id.Names, name)
		}
	}
	for _, address := range h.facts.Addresses {
		own := address.Is4() && !address.IsUnspecified() && !address.IsLinkLocalUnicast() && !h.state.Network.Subnet.Contains(address)
		if own && len(id.Addresses) < hostspec.MaxListLength {
			id.Addresses = append(id.Addresses, address.String())
		}
	}
	return id
}
