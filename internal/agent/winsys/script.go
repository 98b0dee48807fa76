//go:build windows

package winsys

import (
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/windows"
)

func (system) RunScript(ctx context.Context, path string) (uint32, error) {
	directory, err := windows.GetSystemDirectory()
	if err != nil {
		return 0, err
	}
	command := exec.CommandContext(ctx, filepath.Join(directory, `WindowsPowerShell\v1.0\powershell.exe`),
		"-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", path)
	// Killing PowerShell alone would leave an installer that it has started.
	command.Cancel = func() error {
		_, err := runTool(context.WithoutCancel(ctx), "taskkill.exe", "/T", "/F", "/PID", strconv.Itoa(command.Process.Pid))
		return errors.Join(err, command.Process.Kill())
	}
	return exitCode(ctx, command)
}
