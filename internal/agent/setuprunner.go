package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/winch-operator/winch/internal/hostspec"
)

const (
	// exitRestart is Windows' ERROR_SUCCESS_REBOOT_REQUIRED.
	exitRestart = 3010
	// A failed step is tried again ever more seldom, since a wrong password can lock an account.
	firstStepRetry, stepRetryDoublings = time.Minute, 6
	// quickStep is how long a pass waits for a step that it has started.
	quickStep = 50 * time.Millisecond
)

// setupRunner runs the steps that are due, in the agent's service: that is SYSTEM, and outlives any connection.
// A step runs outside the lock, so the host goes on answering and being repaired.
type setupRunner struct {
	step   hostspec.SetupStep
	cancel context.CancelFunc
	// ended is nil while no step runs.
	ended chan stepResult
}

type stepResult struct {
	exitCode uint32
	err      error
}

// advance notes the end of the step that runs, and starts the next. It needs the lock.
func (r *setupRunner) advance(ctx context.Context, h *host) error {
	if due := h.state.Setup.Due; len(due) == 0 || !due[0].Same(r.step) {
		r.stop()
	}
	for {
		if r.ended == nil {
			if started, err := r.start(ctx, h); !started {
				return err
			}
		}
		select {
		case <-time.After(quickStep):
			return nil
		case result := <-r.ended:
			r.cancel()
			r.ended = nil
			if err := errors.Join(ctx.Err(), h.endStep(result)); err != nil {
				return err
			}
		}
	}
}

func (r *setupRunner) stop() {
	if r.ended != nil {
		r.cancel()
		<-r.ended
		r.ended = nil
	}
}

func (r *setupRunner) start(ctx context.Context, h *host) (started bool, err error) {
	setup, core := h.state.Setup, orEmpty(h.state.Core)
	if len(setup.Due) == 0 || h.state.Leaving != nil || h.awaitsRestart(core) || h.facts.Now.Before(setup.RetryAt) {
		return false, nil
	}
	step := setup.Due[0]
	if setup.CutShort >= maxAttempts {
		// A script that restarts the host itself would otherwise do so at every boot.
		return false, h.failStep(fmt.Sprintf("was cut short %d times: if it restarts the host, have it exit with %d instead", maxAttempts, exitRestart))
	}
	if err := h.update(func(s *state) { s.Setup.Starts++; s.Setup.CutShort++ }); err != nil {
		return false, err
	}
	h.log.Info("running a setup step", "step", step.Name)
	ctx, cancel := context.WithTimeout(ctx, step.Timeout)
	ended := make(chan stepResult, 1)
	r.step, r.cancel, r.ended = step, cancel, ended
	go func() {
		exitCode, err := h.sys.RunScript(ctx, scriptPath(step))
		ended <- stepResult{exitCode, err}
	}()
	return true, nil
}

func (h *host) endStep(result stepResult) error {
	step := h.state.Setup.Due[0]
	switch {
	case errors.Is(result.err, context.Canceled):
		return nil
	case errors.Is(result.err, context.DeadlineExceeded):
		return h.failStep(fmt.Sprintf("did not end within %s: mend its script, or raise its timeout", step.Timeout))
	case result.err != nil:
		return h.failStep("could not be run: " + result.err.Error())
	case result.exitCode != 0 && result.exitCode != exitRestart:
		return h.failStep(fmt.Sprintf("ended with exit code %d: mend its script. Its output is not kept; Start-Transcript keeps it on the host", result.exitCode))
	}
	h.log.Info("a setup step is done", "step", step.Name, "exitCode", result.exitCode)
	err := h.update(func(s *state) {
		s.Setup = setupState{Due: s.Setup.Due[1:], Unnamed: s.Setup.Unnamed}
		if result.exitCode == exitRestart {
			s.Setup.RestartBoot = h.facts.BootID
		}
	})
	h.sweepScripts()
	return errors.Join(err, h.observe())
}

func (h *host) failStep(how string) error {
	failure := "the setup step " + h.state.Setup.Due[0].Name + " " + how
	h.log.Info("a setup step failed", "detail", failure)
	return h.update(func(s *state) {
		s.Setup.Failure, s.Setup.CutShort = failure, 0
		s.Setup.RetryAt = h.facts.Now.Add(firstStepRetry << min(s.Setup.Starts-1, stepRetryDoublings))
	})
}
