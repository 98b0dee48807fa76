//go:build windows

package winsys

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

const featuresKey = `SOFTWARE\Microsoft\Windows\CurrentVersion\Component Based Servicing\Notifications\OptionalFeatures\`

func (system) EnableContainers(ctx context.Context) (bool, error) {
	code, err := runTool(ctx, "dism.exe", "/Online", "/Enable-Feature", "/FeatureName:Containers", "/All", "/NoRestart", "/Quiet")
	if err != nil {
		return false, err
	}
	return dismOutcome(code)
}

func dismOutcome(code uint32) (restart bool, err error) {
	switch windows.Errno(code) {
	case windows.ERROR_SUCCESS:
		return false, nil
	case windows.ERROR_SUCCESS_REBOOT_REQUIRED:
		return true, nil
	}
	return false, fmt.Errorf(`enable the Containers feature: dism exited with %#x; see C:\Windows\Logs\DISM\dism.log`, code)
}

// containersInEffect looks for the Host Compute Service, which the feature brings with its restart. Hyper-V and the
// Virtual Machine Platform bring it too, so beside those the feature must also be selected.
func containersInEffect() (bool, error) {
	compute, computeErr := serviceExists("vmcompute")
	hyperV, hyperVErr := serviceExists("vmms")
	platform, platformErr := featureSelected("VirtualMachinePlatform")
	selected, selectedErr := featureSelected("Containers")
	return compute && (selected || !hyperV && !platform), errors.Join(computeErr, hyperVErr, platformErr, selectedErr)
}

// serviceExists works for any login, which may not be allowed to ask the service manager.
func serviceExists(name string) (bool, error) {
	command, err := machineValue(servicesKey+name, "ImagePath", registry.Key.GetStringValue)
	return command != "", err
}

func featureSelected(name string) (bool, error) {
	selection, err := machineValue(featuresKey+name, "Selection", registry.Key.GetIntegerValue)
	return selection == 1, err
}
