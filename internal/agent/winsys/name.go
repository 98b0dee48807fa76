//go:build windows

package winsys

import (
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

const (
	tcpipKey = servicesKey + `Tcpip\Parameters`
	// errWorkstationNotStarted is NERR_WkstaNotStarted.
	errWorkstationNotStarted = windows.Errno(2138)
)

var setComputerNameEx = windows.NewLazySystemDLL("kernel32.dll").NewProc("SetComputerNameExW")

// computerName reads DNS names only. The NetBIOS name is in upper case, and cut to 15 characters.
func computerName(kind uint32) (string, error) {
	var name [256]uint16
	size := uint32(len(name))
	if err := windows.GetComputerNameEx(kind, &name[0], &size); err != nil {
		return "", fmt.Errorf("read the computer's name: %w", err)
	}
	return windows.UTF16ToString(name[:size]), nil
}

// pendingComputerName reads the "non-volatile" name, which Windows copies over the one in effect as it boots.
func pendingComputerName() (string, error) {
	return machineValue(tcpipKey, "NV Hostname", registry.Key.GetStringValue)
}

// SetComputerName sets the DNS host name whole, and the NetBIOS name to its first 15 characters.
func (system) SetComputerName(name string) error {
	if err := refuseDomainMember(); err != nil {
		return fmt.Errorf("rename the host to %s: %w", name, err)
	}
	wide, err := windows.UTF16PtrFromString(name)
	if err != nil {
		return err
	}
	if ok, _, err := setComputerNameEx.Call(windows.ComputerNamePhysicalDnsHostname, uintptr(unsafe.Pointer(wide))); ok == 0 {
		return fmt.Errorf("rename the host to %s: %w", name, err)
	}
	return nil
}

// refuseDomainMember protects the computer's account, which a local rename would leave behind under the old name.
func refuseDomainMember() error {
	var group *uint16
	var status uint32
	err := windows.NetGetJoinInformation(nil, &group, &status)
	if errors.Is(err, errWorkstationNotStarted) {
		return nil // No member of a domain can do without that service.
	}
	if err != nil {
		return err
	}
	if status == windows.NetSetupDomainName {
		err = errors.New("it is a member of a domain, which would no longer trust it; use an image that has not joined one")
	}
	return errors.Join(err, windows.NetApiBufferFree((*byte)(unsafe.Pointer(group))))
}
