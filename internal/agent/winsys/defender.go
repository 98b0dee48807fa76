//go:build windows

package winsys

import (
	"context"
	"fmt"

	"golang.org/x/sys/windows/svc"
)

func (system) SetDefenderExclusion(ctx context.Context, executable string, excluded bool) error {
	// Its settings fail where Defender is uninstalled or has made way for another product.
	if status, _, err := queryService("WinDefend"); status.State != svc.Running {
		return err
	}
	call := wmiCall{
		namespace: `root\Microsoft\Windows\Defender`, class: "MSFT_MpPreference", method: "Remove",
		parameter: "ExclusionProcess", value: []string{executable},
	}
	if excluded {
		call.method = "Add"
	}
	if err := call.run(ctx); err != nil {
		return fmt.Errorf("change Defender's exclusion of %s: %w", executable, err)
	}
	return nil
}
