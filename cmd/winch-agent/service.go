//go:build windows

package main

import (
	"context"

	"github.com/go-logr/logr"
	"golang.org/x/sys/windows/svc"

	"github.com/winch-operator/winch/internal/agent"
	"github.com/winch-operator/winch/internal/agent/winsys"
	"github.com/winch-operator/winch/internal/hostspec"
)

// service runs the agent under the service manager.
type service struct{}

func (service) Execute(_ []string, requests <-chan svc.ChangeRequest, status chan<- svc.Status) (bool, uint32) {
	ctx, stop := context.WithCancel(logTo(hostspec.AgentServiceLog))
	defer stop()
	logr.FromContextOrDiscard(ctx).Info("the service started")

	ended := make(chan struct{})
	go func() {
		defer close(ended)
		agent.Serve(ctx, winsys.New())
	}()
	status <- svc.Status{State: svc.Running, Accepts: svc.AcceptStop | svc.AcceptShutdown}
	for {
		select {
		case <-ended:
			return false, 0
		case request := <-requests:
			if request.Cmd == svc.Interrogate {
				status <- request.CurrentStatus
				continue
			}
			status <- svc.Status{State: svc.StopPending}
			stop()
		}
	}
}
