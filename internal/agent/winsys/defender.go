//go:build windows

package winsys

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/svc"
	"golang.org/x/sys/windows/svc/mgr"
)

func (system) SetDefenderExclusion(ctx context.Context, executable string, excluded bool) error {
	if running, err := defenderRuns(); !running {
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

// defenderRuns is false where Defender is uninstalled or has made way for another product. Its settings fail there.
func defenderRuns() (running bool, err error) {
	err = withService("WinDefend", windows.SERVICE_QUERY_STATUS, func(service *mgr.Service) error {
		status, err := service.Query()
		running = status.State == svc.Running
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return running, err
}
