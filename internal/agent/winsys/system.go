//go:build windows

package winsys

import (
	"context"
	"fmt"
	"io/fs"
	"time"

	"github.com/winch-operator/winch/internal/agent"
)

// pollInterval paces the waits for which Windows offers no event.
const pollInterval = 20 * time.Millisecond

type system struct{}

// New gives the host that this process runs on.
func New() agent.System { return system{} }

func absent(kind, name string) error {
	return fmt.Errorf("%s %s: %w", kind, name, fs.ErrNotExist)
}

// poll asks until the answer is yes or an error, or the context ends.
func poll(ctx context.Context, done func() (bool, error)) error {
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}
