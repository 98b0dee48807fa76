//go:build windows

package winsys

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

const containersFeatureKey = `SOFTWARE\Microsoft\Windows\CurrentVersion\Component Based Servicing\Notifications\OptionalFeatures\Containers`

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

// containersInEffect looks for the Host Compute Service, which the feature brings with its restart. Hyper-V brings
// it too, so there the feature must also be selected.
func containersInEffect() (bool, error) {
	compute, computeErr := machineValue(servicesKey+"vmcompute", "ImagePath", registry.Key.GetStringValue)
	hyperV, hyperVErr := machineValue(servicesKey+"vmms", "ImagePath", registry.Key.GetStringValue)
	selected, selectedErr := machineValue(containersFeatureKey, "Selection", registry.Key.GetIntegerValue)
	return compute != "" && (hyperV == "" || selected == 1), errors.Join(computeErr, hyperVErr, selectedErr)
}
