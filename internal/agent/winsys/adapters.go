//go:build windows

package winsys

import (
	"errors"
	"fmt"
	"net/netip"
	"unsafe"

	"golang.org/x/sys/windows"
)

// adapter is a network interface that is up and has a usable IPv4 address.
type adapter struct {
	index, metric uint32
	addresses     []netip.Prefix
	// static are those of them that were set by hand.
	static []netip.Addr
}

func readAdapters() ([]adapter, error) {
	const flags = windows.GAA_FLAG_SKIP_ANYCAST | windows.GAA_FLAG_SKIP_MULTICAST | windows.GAA_FLAG_SKIP_DNS_SERVER
	for size := uint32(16 << 10); ; {
		first := (*windows.IpAdapterAddresses)(unsafe.Pointer(&make([]byte, size)[0]))
		switch err := windows.GetAdaptersAddresses(windows.AF_INET, flags, 0, first, &size); {
		case err == nil:
			return usableAdapters(first), nil
		case errors.Is(err, windows.ERROR_NO_DATA):
			return nil, nil
		case !errors.Is(err, windows.ERROR_BUFFER_OVERFLOW):
			return nil, fmt.Errorf("list the network adapters: %w", err)
		}
	}
}

func usableAdapters(first *windows.IpAdapterAddresses) (usable []adapter) {
	for listed := first; listed != nil; listed = listed.Next {
		found := adapter{index: listed.IfIndex, metric: listed.Ipv4Metric}
		for unicast := listed.FirstUnicastAddress; unicast != nil; unicast = unicast.Next {
			address, _ := netip.AddrFromSlice(unicast.Address.IP())
			if address.IsGlobalUnicast() && unicast.DadState != windows.IpDadStateDuplicate {
				found.addresses = append(found.addresses, netip.PrefixFrom(address, int(unicast.OnLinkPrefixLength)))
				if unicast.PrefixOrigin == windows.IpPrefixOriginManual {
					found.static = append(found.static, address)
				}
			}
		}
		if listed.OperStatus == windows.IfOperStatusUp && len(found.addresses) > 0 {
			usable = append(usable, found)
		}
	}
	return usable
}

func addressesOf(adapters []adapter) (addresses []netip.Addr) {
	for _, adapter := range adapters {
		for _, address := range adapter.addresses {
			addresses = append(addresses, address.Addr())
		}
	}
	return addresses
}
