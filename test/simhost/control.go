package simhost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"
)

const (
	// recoveryDelay is how long Windows waits before it restarts an automatic service that crashed.
	recoveryDelay = time.Second
	// A service may take stopPatience to stop, and its process then exitPatience to exit, before it is killed.
	stopPatience, exitPatience = 20 * time.Second, time.Second
)

var errExited = errors.New("the process exited")

// StartService implements agent.Services. As on Windows, dependencies are started first.
func (p *Process) StartService(ctx context.Context, name string) error {
	var (
		dependencies []string
		leaving      *Process
	)
	if err := p.onService(name, func(_ *Host, s *service) error {
		if s.process == nil || s.process.stopping {
			dependencies, leaving = s.DependsOn, s.process
		}
		return nil
	}); err != nil {
		return err
	}
	if leaving != nil {
		if err := p.await(ctx, func() bool { return leaving.service.process != leaving }); err != nil {
			return err
		}
	}
	for _, dependency := range dependencies {
		if err := p.StartService(ctx, dependency); err != nil {
			// The cause is not wrapped: a missing dependency must not read as a missing service.
			return fmt.Errorf("service %s: a dependency failed to start: %s", name, err.Error())
		}
	}
	var launched *Process
	if err := p.onService(name, func(h *Host, s *service) (err error) {
		launched, err = h.launch(s)
		return err
	}); err != nil {
		return err
	}
	var failure error
	if err := p.await(ctx, func() bool {
		if launched.dead && !launched.started {
			failure = fmt.Errorf("service %s: %w", name, errBroken)
		}
		return launched.started || launched.dead
	}); err != nil {
		return err
	}
	return failure
}

func (h *Host) launch(s *service) (*Process, error) {
	if s.process != nil {
		return s.process, nil
	}
	p, err := h.load(s.Command)
	if err != nil {
		h.totals.FailedStarts++
		h.record(Event{Kind: ServiceFailed, Subject: s.Name, Detail: err.Error()})
		return nil, err
	}
	s.process, p.service = p, s
	for _, entry := range s.Environment {
		name, value, _ := strings.Cut(entry, "=")
		p.variables[variableName(name)] = value
	}
	if slices.ContainsFunc(h.knobs.FailingServices, func(name string) bool { return fold(name) == fold(s.Name) }) {
		p.end(errBroken)
		return p, nil
	}
	h.programs.Go(func() {
		exit := cmp.Or(p.run(io.Discard), errExited)
		h.mu.Lock()
		defer h.unlock()
		if p.stopping && !p.dead {
			p.leaveService(exit)
			h.after(h.knobs.ProcessLinger, func() { p.end(exit) })
			return
		}
		p.end(exit)
	})
	return p, nil
}

// Started tells the service manager that the service runs.
func (p *Process) Started() {
	_ = p.call(func(h *Host) error {
		for ; p != nil && !p.started; p = p.parent {
			if p.started = true; p.service != nil {
				h.record(Event{Kind: ServiceStarted, Subject: p.service.Name})
			}
		}
		return nil
	})
}

// leaveService makes the service of a process show as stopped.
func (p *Process) leaveService(exit error) {
	h, s := p.host, p.service
	if s == nil || s.process != p {
		return
	}
	s.process = nil
	if !p.stopping {
		h.record(Event{Kind: ServiceFailed, Subject: s.Name, Detail: exit.Error()})
		if p.started {
			h.after(recoveryDelay, func() { h.startAutomatically(s) })
		} else {
			h.totals.FailedStarts++
		}
	}
	h.reap(s)
	h.notify()
}

func (h *Host) startAutomatically(s *service) {
	if manager, name := h.boot.manager, s.Name; s.Automatic && !s.doomed {
		// A failure is in the journal.
		h.programs.Go(func() { _ = manager.StartService(manager.ctx, name) })
	}
}

// StopService implements agent.Services.
func (p *Process) StopService(ctx context.Context, name string) error {
	var target *Process
	if err := p.onService(name, func(h *Host, s *service) error {
		if target = s.process; target == nil || target.stopping {
			return nil
		}
		for _, other := range h.services {
			if other.process != nil && h.leadsTo(other.DependsOn, name) {
				return fmt.Errorf("%s depends on it and is running", other.Name)
			}
		}
		target.stopping = true
		target.cancel()
		h.record(Event{Kind: ServiceStopped, Subject: s.Name})
		return nil
	}); err != nil || target == nil {
		return err
	}
	if err := p.awaitAtMost(ctx, stopPatience, func() bool { return target.service.process != target }); err != nil {
		return err
	}
	if err := p.awaitAtMost(ctx, exitPatience, func() bool { return target.dead }); err != nil {
		return err
	}
	target.Kill()
	return nil
}

// CrashService kills the process of a service.
func (h *Host) CrashService(name string) error {
	h.mu.Lock()
	defer h.unlock()
	s := h.services[fold(name)]
	if s == nil {
		return fmt.Errorf("service %s: %w", name, fs.ErrNotExist)
	}
	if s.process != nil {
		s.process.end(ErrKilled)
	}
	return nil
}
