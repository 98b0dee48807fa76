//go:build windows

package winsys

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"unsafe"

	"golang.org/x/sys/windows"
)

var (
	iphlpapi                 = windows.NewLazySystemDLL("iphlpapi.dll")
	initializeIPForwardEntry = iphlpapi.NewProc("InitializeIpForwardEntry")
	createIPForwardEntry2    = iphlpapi.NewProc("CreateIpForwardEntry2")

	metadataAddress = [4]byte{169, 254, 169, 254}
)

// exit is the host's best default route, and the host's address on it.
type exit struct {
	route   windows.MibIpForwardRow2
	address netip.Addr
}

// readExit gives a zero address while the host has no default route, as happens when the vSwitch is made.
func readExit(adapters []adapter) (exit, error) {
	var table *windows.MibIpForwardTable2
	if err := windows.GetIpForwardTable2(windows.AF_INET, &table); errors.Is(err, windows.ERROR_NOT_FOUND) {
		return exit{}, nil
	} else if err != nil {
		return exit{}, fmt.Errorf("list the routes: %w", err)
	}
	defer windows.FreeMibTable(unsafe.Pointer(table))
	return bestExit(table.Rows(), adapters), nil
}

// bestExit ranks as Windows does, by the sum of the route's metric and its adapter's.
func bestExit(routes []windows.MibIpForwardRow2, adapters []adapter) (best exit) {
	var lowest uint64
	for _, route := range routes {
		for _, adapter := range adapters {
			if route.DestinationPrefix.PrefixLength != 0 || route.InterfaceIndex != adapter.index {
				continue
			}
			if metric := uint64(route.Metric) + uint64(adapter.metric); !best.address.IsValid() || metric < lowest {
				gateway := netip.AddrFrom4(ipv4(&route.NextHop).Addr)
				beside := slices.IndexFunc(adapter.addresses, func(own netip.Prefix) bool { return own.Contains(gateway) })
				best, lowest = exit{route, adapter.addresses[max(beside, 0)].Addr()}, metric
			}
		}
	}
	return best
}

func ipv4(address *windows.RawSockaddrInet) *windows.RawSockaddrInet4 {
	return (*windows.RawSockaddrInet4)(unsafe.Pointer(address))
}

// RestoreMetadataRoute goes through the default gateway, and so needs no particular version of EC2Launch.
func (system) RestoreMetadataRoute(context.Context) error {
	adapters, err := readAdapters()
	if err != nil {
		return err
	}
	way, err := readExit(adapters)
	if err != nil {
		return err
	}
	if !way.address.IsValid() {
		return errors.New("add the route to the metadata service: the host has no default route")
	}
	var route windows.MibIpForwardRow2
	_, _, _ = initializeIPForwardEntry.Call(uintptr(unsafe.Pointer(&route)))
	route.InterfaceLuid, route.NextHop = way.route.InterfaceLuid, way.route.NextHop
	route.Metric, route.SitePrefixLength, route.Protocol = 0, 0, windows.MIB_IPPROTO_NETMGMT
	route.DestinationPrefix.PrefixLength = 32
	*ipv4(&route.DestinationPrefix.Prefix) = windows.RawSockaddrInet4{Family: windows.AF_INET, Addr: metadataAddress}
	code, _, _ := createIPForwardEntry2.Call(uintptr(unsafe.Pointer(&route)))
	if errno := windows.Errno(code); errno != windows.ERROR_SUCCESS && errno != windows.ERROR_OBJECT_ALREADY_EXISTS {
		return fmt.Errorf("add the route to the metadata service: %w", errno)
	}
	return nil
}
