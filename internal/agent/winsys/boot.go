//go:build windows

package winsys

import (
	"errors"
	"fmt"
	"strconv"
	"unsafe"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

const (
	// bootKey is volatile: it lives in memory, and no restart keeps it.
	bootKey           = `SOFTWARE\WinchBoot`
	regOptionVolatile = 1
)

var regCreateKeyEx = windows.NewLazySystemDLL("advapi32.dll").NewProc("RegCreateKeyExW")

// bootID is the instant at which bootKey was made. Racing processes agree on it, and unlike a boot time worked out
// from the uptime it stays put when the clock is set.
func bootID() (string, error) {
	var key registry.Key
	code, _, _ := regCreateKeyEx.Call(uintptr(registry.LOCAL_MACHINE), uintptr(unsafe.Pointer(windows.StringToUTF16Ptr(bootKey))),
		0, 0, regOptionVolatile, registry.QUERY_VALUE, 0, uintptr(unsafe.Pointer(&key)), 0)
	if code != 0 {
		return "", fmt.Errorf("mark this boot: %w", windows.Errno(code))
	}
	defer key.Close()
	info, err := key.Stat()
	if err != nil {
		return "", fmt.Errorf("read the mark of this boot: %w", err)
	}
	return strconv.FormatInt(info.ModTime().UnixNano(), 16), nil
}

func (system) Reboot() error {
	const reason = windows.SHTDN_REASON_FLAG_PLANNED | windows.SHTDN_REASON_MAJOR_APPLICATION | windows.SHTDN_REASON_MINOR_RECONFIG
	// An SSH login is a network logon, so Windows may take its order for a remote one.
	enablePrivileges("SeShutdownPrivilege", "SeRemoteShutdownPrivilege")
	return rebootOutcome(windows.InitiateSystemShutdownEx(nil, nil, 0, true, true, reason))
}

func rebootOutcome(err error) error {
	switch {
	case err == nil, errors.Is(err, windows.ERROR_SHUTDOWN_IN_PROGRESS):
		return nil
	case errors.Is(err, windows.ERROR_SHUTDOWN_IS_SCHEDULED):
		// Ours has no delay, so this is someone else's: it may be days away, or a power-off.
		return errors.New("another shutdown is scheduled on the host: wait for it, or cancel it with shutdown /a")
	}
	return fmt.Errorf("restart the host: %w", err)
}
