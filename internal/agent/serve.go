package agent

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"
)

const (
	passInterval     = time.Second
	thoroughInterval = 30 * time.Second
	// After calmTime with nothing to do, a pass is made each calmInterval, or when a glance finds that a service or the
	// state has changed. A killed service must run again within two seconds.
	calmTime, calmInterval, glanceInterval = 15 * time.Second, 9 * time.Second, 1500 * time.Millisecond
)

// Serve is the body of the agent's service. It holds the host to its stored spec until ctx ends, with no operator.
func Serve(ctx context.Context, sys System) {
	h := newHost(ctx, sys)
	h.unattended, h.trusted = true, true
	var patching sync.WaitGroup
	defer patching.Wait()
	patching.Go(func() { servePatches(ctx, sys) })
	var setup setupRunner
	defer setup.stop()
	var lastPass, lastThorough time.Time
	var lastFailure string
	for ctx.Err() == nil {
		// Before the lock, which the command that installs this service holds while it looks for the sign.
		alive := errors.Join(h.startForwarder(ctx), h.showLife())
		err := h.locked(ctx, func() error {
			if time.Since(h.lastBusy) > calmTime && time.Since(lastPass) < calmInterval && h.isUnchanged() {
				return nil
			}
			lastPass = time.Now()
			changed, err := h.refresh()
			if changed {
				h.lastBusy = lastPass
			}
			if err != nil {
				return err
			}
			thorough := changed || time.Since(lastThorough) > thoroughInterval
			if thorough {
				lastThorough = time.Now()
			}
			return errors.Join(h.repairAccess(), setup.advance(ctx, h), h.converge(ctx, thorough))
		})
		if err = errors.Join(alive, err, h.networkTrouble, h.lostFile); err != nil || !h.allRunning || len(h.state.Setup.Due) > 0 {
			h.lastBusy = time.Now()
		}
		switch {
		case err == nil || ctx.Err() != nil:
			lastFailure = ""
		case err.Error() != lastFailure:
			lastFailure = err.Error()
			h.log.Error(err, "the host is not as it should be")
		}
		if time.Since(h.lastBusy) > calmTime {
			h.rest(ctx, glanceInterval)
		} else {
			h.rest(ctx, passInterval)
		}
	}
}

// isUnchanged is the little that a calm host is asked at a glance. It needs the lock.
func (h *host) isUnchanged() bool {
	for name := range h.state.Boot.Runs {
		if !h.sys.ServiceRuns(name) {
			return false
		}
	}
	return h.stateStamp() == h.stamp
}

func (h *host) showLife() error {
	if h.exists(aliveFile) {
		return nil
	}
	_, err := h.fill(aliveFile, strings.NewReader(""))
	return err
}
