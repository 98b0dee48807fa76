package sandbox

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

var errNotYet = errors.New("not yet")

func TestAStalledCheckDoesNotEndAWaitEarly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stalled := false
		require.NoError(t, new(Sandbox).Await(t.Context(), "a second look", func(context.Context) error {
			if stalled {
				return nil
			}
			stalled = true
			time.Sleep(patience / 2)
			return errNotYet
		}))
	})
}

func TestAWaitThatRunsOutGivesTheChecksOwnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		looked := false
		require.ErrorIs(t, new(Sandbox).Await(t.Context(), "nothing", func(ctx context.Context) error {
			if looked {
				<-ctx.Done()
				return ctx.Err()
			}
			looked = true
			return errNotYet
		}), errNotYet)
	})
}
