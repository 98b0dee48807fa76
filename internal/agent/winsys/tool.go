//go:build windows

package winsys

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// runTool runs one of Windows' own programs, by its full path, and gives its exit code. Its output is translated, so
// none is read.
func runTool(ctx context.Context, name string, arguments ...string) (uint32, error) {
	directory, err := windows.GetSystemDirectory()
	if err != nil {
		return 0, err
	}
	return exitCode(ctx, exec.CommandContext(ctx, filepath.Join(directory, name), arguments...))
}

func exitCode(ctx context.Context, command *exec.Cmd) (uint32, error) {
	err := command.Run()
	if exited := new(exec.ExitError); errors.As(err, &exited) && ctx.Err() == nil {
		return uint32(exited.ExitCode()), nil
	}
	if err != nil {
		return 0, fmt.Errorf("run %s: %w", filepath.Base(command.Path), errors.Join(err, ctx.Err()))
	}
	return 0, nil
}
