//go:build windows

package winsys

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"

	"github.com/winch-operator/winch/internal/agent"
)

const featuresKey = servicingKey + `\Notifications\OptionalFeatures\`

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

// readContainers asks the service manager for the two services that the feature brings with its restart. The registry
// may list them sooner. Hyper-V and the Virtual Machine Platform bring them too, so beside those the feature must
// also be selected.
func readContainers(facts *agent.Facts) error {
	if !facts.Administrator {
		return nil // The service manager may refuse such a login, which must still be told what is wrong.
	}
	hns, hasHNS, hnsErr := queryService("hns")
	_, hasCompute, computeErr := queryService("vmcompute")
	hyperV, hyperVErr := machineValue(servicesKey+"vmms", "ImagePath", registry.Key.GetStringValue)
	platform, platformErr := featureSelected("VirtualMachinePlatform")
	selected, selectedErr := featureSelected("Containers")
	// This serves only a warning, so a value that cannot be read counts as not set.
	disabled, _ := machineValue(servicesKey+`hns\State`, "DeviceLessNicDisabled", registry.Key.GetIntegerValue)
	facts.Containers = hasHNS && hasCompute && (selected || hyperV == "" && !platform)
	facts.HNSProcess, facts.DeviceLessNICDisabled = hns.ProcessId, disabled == 1
	return errors.Join(hnsErr, computeErr, hyperVErr, platformErr, selectedErr)
}

func featureSelected(name string) (bool, error) {
	selection, err := machineValue(featuresKey+name, "Selection", registry.Key.GetIntegerValue)
	return selection == 1, err
}
