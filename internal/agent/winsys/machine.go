//go:build windows

package winsys

import (
	"cmp"
	"debug/pe"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"

	"github.com/winch-operator/winch/internal/agent"
)

const (
	versionKey     = `SOFTWARE\Microsoft\Windows NT\CurrentVersion`
	setupKey       = `SYSTEM\Setup`
	environmentKey = `SYSTEM\CurrentControlSet\Control\Session Manager\Environment`
	// workstation is VER_NT_WORKSTATION. The other product types are servers.
	workstation = 1
)

// Executable is empty only if Windows cannot name the process's own image, and then nothing opens it.
func (system) Executable() string {
	path, _ := os.Executable()
	return path
}

func (system) UnsetMachineVariable(name string) error {
	return deleteMachineValue(environmentKey, name)
}

func (system) Facts() (agent.Facts, error) {
	facts := agent.Facts{Now: time.Now()}
	err := errors.Join(readLogin(&facts), readNames(&facts), readWindows(&facts), readContainers(&facts), readHardware(&facts), readAddresses(&facts))
	return facts, err
}

func readLogin(facts *agent.Facts) error {
	administrators, err := windows.CreateWellKnownSid(windows.WinBuiltinAdministratorsSid)
	if err != nil {
		return err
	}
	// The zero token is the caller's own. A member who is not elevated does not count.
	if facts.Administrator, err = windows.Token(0).IsMember(administrators); err != nil {
		return fmt.Errorf("read the login's groups: %w", err)
	}
	// Anyone else cannot mark the boot, and must still be told what is wrong.
	if facts.BootID, err = bootID(); facts.Administrator {
		return err
	}
	return nil
}

func readNames(facts *agent.Facts) error {
	name, nameErr := computerName(windows.ComputerNamePhysicalDnsHostname)
	suffix, suffixErr := computerName(windows.ComputerNamePhysicalDnsDomain)
	pending, pendingErr := pendingComputerName()
	facts.ComputerName, facts.DNSSuffix, facts.NextComputerName = name, suffix, cmp.Or(pending, name)
	return errors.Join(nameErr, suffixErr, pendingErr)
}

func readWindows(facts *agent.Facts) error {
	version := windows.RtlGetVersion()
	revision, revisionErr := machineValue(versionKey, "UBR", registry.Key.GetIntegerValue)
	// ImageState would not do: it can stay incomplete for ever on a server that works.
	setup, setupErr := machineValue(setupKey, "SystemSetupInProgress", registry.Key.GetIntegerValue)
	welcome, welcomeErr := machineValue(setupKey, "OOBEInProgress", registry.Key.GetIntegerValue)
	facts.Build, facts.Revision = version.BuildNumber, uint32(revision)
	facts.Server = version.ProductType != workstation
	facts.SetupComplete = setup == 0 && welcome == 0
	return errors.Join(revisionErr, setupErr, welcomeErr)
}

func readHardware(facts *agent.Facts) error {
	var process, native uint16
	if err := windows.IsWow64Process2(windows.CurrentProcess(), &process, &native); err != nil {
		return fmt.Errorf("read the architecture: %w", err)
	}
	switch native {
	case pe.IMAGE_FILE_MACHINE_AMD64:
		facts.Architecture = "amd64"
	case pe.IMAGE_FILE_MACHINE_ARM64:
		facts.Architecture = "arm64"
	default:
		facts.Architecture = fmt.Sprintf("%#x", native)
	}
	if err := windows.GetDiskFreeSpaceEx(windows.StringToUTF16Ptr(`C:\`), &facts.FreeBytes, nil, nil); err != nil {
		return fmt.Errorf(`read the free space on C:\: %w`, err)
	}
	return nil
}

func readAddresses(facts *agent.Facts) error {
	adapters, err := readAdapters()
	if err != nil {
		return err
	}
	way, err := readExit(adapters)
	facts.Addresses, facts.DefaultAddress = addressesOf(adapters), way.address
	for _, adapter := range adapters {
		facts.StaticAddresses = append(facts.StaticAddresses, adapter.static...)
	}
	return err
}
