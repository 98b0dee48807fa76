//go:build windows

package winsys

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sys/windows"
)

// lockPipe has room for one instance, and whoever made it holds the lock. Unlike a mutex it belongs to no thread and
// only administrators can take its name; unlike a file it leaves nothing on the disk.
const lockPipe = `\\.\pipe\ProtectedPrefix\Administrators\winch-agent`

func (system) Lock(ctx context.Context) (func(), error) {
	private, err := attributes(privateFile)
	if err != nil {
		return nil, err
	}
	var pipe windows.Handle
	err = poll(ctx, func() (bool, error) {
		pipe, err = windows.CreateNamedPipe(windows.StringToUTF16Ptr(lockPipe),
			windows.PIPE_ACCESS_INBOUND, windows.PIPE_REJECT_REMOTE_CLIENTS, 1, 0, 0, 0, private)
		if errors.Is(err, windows.ERROR_PIPE_BUSY) {
			return false, nil
		}
		return true, err
	})
	if err != nil {
		return nil, fmt.Errorf("take the agent's lock: %w", err)
	}
	return sync.OnceFunc(func() { _ = windows.Close(pipe) }), nil
}
