package agent

import (
	"context"
	"errors"
	"strings"
	"time"
)

const (
	passInterval     = time.Second
	thoroughInterval = 30 * time.Second
)

// Serve is the body of the agent's service. It holds the host to its stored spec until ctx ends, with no operator.
func Serve(ctx context.Context, sys System) {
	h := newHost(ctx, sys)
	h.unattended, h.trusted = true, true
	var lastThorough time.Time
	var lastFailure string
	for ctx.Err() == nil {
		// Before the lock, which the command that installs this service holds while it looks for the sign.
		alive := errors.Join(h.startForwarder(ctx), h.showLife())
		err := h.locked(ctx, func() error {
			changed, err := h.refresh()
			if err != nil {
				return err
			}
			thorough := changed || time.Since(lastThorough) > thoroughInterval
			if thorough {
				lastThorough = time.Now()
			}
			return errors.Join(h.repairAccess(), h.converge(ctx, thorough))
		})
		switch err = errors.Join(alive, err, h.networkTrouble, h.lostFile); {
		case err == nil || ctx.Err() != nil:
			lastFailure = ""
		case err.Error() != lastFailure:
			lastFailure = err.Error()
			h.log.Error(err, "the host is not as it should be")
		}
		h.rest(ctx, passInterval)
	}
}

func (h *host) showLife() error {
	if h.exists(aliveFile) {
		return nil
	}
	_, err := h.fill(aliveFile, strings.NewReader(""))
	return err
}
