package remote

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/pkg/sftp"

	"github.com/winch-operator/winch/internal/hostspec"
)

// A command whose connection was cut holds the agent's file until it next looks at the host, within a second or so.
const (
	leavePatience = 10 * time.Second
	leaveRetry    = 100 * time.Millisecond
)

// Leave deletes the inbox.
func (h *Host) Leave(ctx context.Context) error {
	return h.call(ctx, func(files *sftp.Client) error {
		for deadline := time.Now().Add(leavePatience); ; time.Sleep(leaveRetry) {
			if err := deleteInbox(files); err == nil || lostChannel(err) || ctx.Err() != nil || time.Now().After(deadline) {
				return err
			}
		}
	})
}

func deleteInbox(files *sftp.Client) error {
	entries, err := files.ReadDir(hostspec.Inbox)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("listing the inbox: %w", err)
	}
	for _, entry := range entries {
		if err := discard(files, entry.Name()); err != nil {
			return err
		}
	}
	return files.RemoveDirectory(hostspec.Inbox)
}
