//go:build windows

package winsys

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/Microsoft/hcsshim"
	"golang.org/x/sys/windows"

	"github.com/winch-operator/winch/internal/agent"
)

const (
	// hostCompartment is the network compartment of the host itself.
	hostCompartment = 1
	// The states of an endpoint that is in use. hcsshim keeps their names internal.
	endpointAttached, endpointShared = 2, 3
)

// hnsLibrary comes with the Containers feature. Until then the host has no such network.
var hnsLibrary = windows.NewLazySystemDLL("vmcompute.dll")

// findNetwork uses the first version of the HNS API, the only one with a management address and a host attach.
func findNetwork(name string) (*hcsshim.HNSNetwork, error) {
	if errors.Is(hnsLibrary.Load(), windows.ERROR_MOD_NOT_FOUND) {
		return nil, absent("HNS network", name)
	}
	network, err := hcsshim.GetHNSNetworkByName(name)
	if errors.As(err, &hcsshim.NetworkNotFoundError{}) {
		return nil, absent("HNS network", name)
	}
	if err != nil {
		return nil, fmt.Errorf("HNS network %s: %w", name, err)
	}
	return network, nil
}

func (system) HNSNetwork(name string) (agent.HNSNetwork, error) {
	network, err := findNetwork(name)
	if err != nil {
		return agent.HNSNetwork{}, err
	}
	// A network that is still being made may lack either address. It is then left zero.
	found := agent.HNSNetwork{ID: network.Id}
	found.ManagementIP, _ = netip.ParseAddr(network.ManagementIP)
	if len(network.Subnets) > 0 {
		found.Subnet, _ = netip.ParsePrefix(network.Subnets[0].AddressPrefix)
	}
	return found, nil
}

func (system) DeleteHNSNetwork(name string) error {
	network, err := findNetwork(name)
	if err != nil {
		return err
	}
	if _, err := network.Delete(); err != nil {
		return fmt.Errorf("delete HNS network %s: %w", name, err)
	}
	return nil
}

func (system) HostEndpoint(network agent.HNSNetwork, name string) (netip.Addr, error) {
	endpoint, err := findOrCreateEndpoint(network.ID, name)
	if err == nil {
		endpoint, err = attach(endpoint)
	}
	if err != nil {
		return netip.Addr{}, fmt.Errorf("HNS endpoint %s: %w", name, err)
	}
	address, ok := netip.AddrFromSlice(endpoint.IPAddress.To4())
	if !ok {
		return netip.Addr{}, fmt.Errorf("HNS endpoint %s has no IPv4 address yet", name)
	}
	return address, nil
}

func findOrCreateEndpoint(networkID, name string) (*hcsshim.HNSEndpoint, error) {
	endpoints, err := hcsshim.HNSListEndpointRequest()
	if err != nil {
		return nil, err
	}
	found := slices.IndexFunc(endpoints, func(endpoint hcsshim.HNSEndpoint) bool {
		return endpoint.Name == name && strings.EqualFold(endpoint.VirtualNetwork, networkID)
	})
	if found >= 0 {
		return &endpoints[found], nil
	}
	return (&hcsshim.HNSEndpoint{Name: name, VirtualNetwork: networkID}).Create()
}

// attach takes either sign of an earlier attachment, since attaching twice would cost kube-proxy its address.
func attach(endpoint *hcsshim.HNSEndpoint) (*hcsshim.HNSEndpoint, error) {
	adapters, err := readAdapters()
	if err != nil {
		return nil, err
	}
	address, _ := netip.AddrFromSlice(endpoint.IPAddress.To4())
	if endpoint.State == endpointAttached || endpoint.State == endpointShared || slices.Contains(addressesOf(adapters), address) {
		return endpoint, nil
	}
	if err := endpoint.HostAttach(hostCompartment); err != nil {
		// The next try starts from a new endpoint, whatever state this one was left in.
		_, deleteErr := endpoint.Delete()
		return nil, errors.Join(err, deleteErr)
	}
	return hcsshim.GetHNSEndpointByID(endpoint.Id)
}
