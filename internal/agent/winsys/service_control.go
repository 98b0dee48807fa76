//go:build windows

package winsys

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/svc"
	"golang.org/x/sys/windows/svc/mgr"
)

const (
	// startPatience and stopPatience bound the wait for a service to report its new state.
	startPatience = 2 * time.Minute
	stopPatience  = 30 * time.Second
	// exitPatience is how long its processes may stay once it has reported that it stopped.
	exitPatience = 5 * time.Second
)

func (system) StartService(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, startPatience)
	defer cancel()
	return withService(name, windows.SERVICE_ALL_ACCESS, func(service *mgr.Service) error {
		started := false
		return poll(ctx, func() (bool, error) {
			status, err := service.Query()
			switch {
			case err != nil:
			case status.State == svc.Paused:
				_, err = service.Control(svc.Continue)
			case status.State == svc.Stopped && started:
				err = fmt.Errorf("it stopped as it started, with Windows error %d and its own code %d",
					status.Win32ExitCode, status.ServiceSpecificExitCode)
			case status.State == svc.Stopped:
				started, err = true, start(ctx, service)
			}
			return status.State == svc.Running, err
		})
	})
}

func start(ctx context.Context, service *mgr.Service) error {
	// A program that outlived its wrapper still holds the service's ports.
	orphans, err := serviceProcesses(service.Name, 0)
	if err != nil {
		return err
	}
	defer orphans.release()
	if err := orphans.end(ctx); err != nil {
		return err
	}
	if err := service.Start(); !errors.Is(err, windows.ERROR_SERVICE_ALREADY_RUNNING) {
		return err
	}
	return nil
}

func (system) StopService(ctx context.Context, name string) error {
	return withService(name, windows.SERVICE_ALL_ACCESS, func(service *mgr.Service) error {
		status, err := service.Query()
		if err != nil {
			return err
		}
		// Once the service has stopped, the manager no longer says which process it was.
		running, err := serviceProcesses(name, status.ProcessId)
		if err != nil {
			return err
		}
		defer running.release()

		stopped, err := within(ctx, stopPatience, stopping(service))
		if err != nil {
			return err
		}
		if !stopped {
			return force(ctx, service, running)
		}
		if exited, err := within(ctx, exitPatience, running.exited); exited || err != nil {
			return err
		}
		return running.end(ctx)
	})
}

// within polls for a limited time. Running out of that time is no error.
func within(ctx context.Context, patience time.Duration, done func() (bool, error)) (bool, error) {
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := poll(limited, done)
	if errors.Is(err, context.DeadlineExceeded) {
		return false, ctx.Err()
	}
	return err == nil, err
}

// stopping asks until the service has taken the order, and from then on only watches.
func stopping(service *mgr.Service) func() (stopped bool, err error) {
	taken := false
	return func() (bool, error) {
		status, err := service.Query()
		if err != nil || taken || status.State == svc.Stopped || status.State == svc.StopPending {
			return status.State == svc.Stopped, err
		}
		_, err = service.Control(svc.Stop)
		taken = err == nil
		if slices.ContainsFunc(notNow, func(passing error) bool { return errors.Is(err, passing) }) {
			return false, nil
		}
		return false, err
	}
}

// notNow are the answers of a service that is starting, hung or already on its way out.
var notNow = []error{
	windows.ERROR_SERVICE_NOT_ACTIVE, windows.ERROR_SERVICE_CANNOT_ACCEPT_CTRL, windows.ERROR_INVALID_SERVICE_CONTROL,
	windows.ERROR_SERVICE_REQUEST_TIMEOUT, windows.ERROR_BROKEN_PIPE, windows.ERROR_PROCESS_ABORTED,
}

// force ends a hung service. Windows would take that for a crash and restart it, so recovery is off meanwhile.
func force(ctx context.Context, service *mgr.Service, running processes) error {
	config, err := readConfig(service.Name)
	if err != nil {
		return err
	}
	if err := setRecovery(service, false); err != nil {
		return err
	}
	if err = running.end(ctx); err == nil {
		limited, cancel := context.WithTimeout(ctx, stopPatience)
		defer cancel()
		err = poll(limited, stopping(service))
	}
	return errors.Join(err, setRecovery(service, config.Automatic))
}
