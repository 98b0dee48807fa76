//go:build windows

package main

import (
	"context"
	"os"

	"github.com/go-logr/logr"
	"golang.org/x/sys/windows/svc"

	"github.com/winch-operator/winch/internal/agent"
	"github.com/winch-operator/winch/internal/agent/winsys"
)

// service runs the agent under the service manager.
type service struct{}

func (service) Execute(_ []string, requests <-chan svc.ChangeRequest, status chan<- svc.Status) (bool, uint32) {
	ctx, stop := context.WithCancel(logTo("winch-agent.log"))
	defer stop()
	log := logr.FromContextOrDiscard(ctx)
	log.Info("the service started")

	ended := make(chan error)
	go func() { ended <- agent.Serve(ctx, winsys.New()) }()
	status <- svc.Status{State: svc.Running, Accepts: svc.AcceptStop | svc.AcceptShutdown}
	for {
		select {
		case err := <-ended:
			if err != nil {
				log.Error(err, "the service failed")
				os.Exit(1) // Windows restarts only a service that dies without saying so.
			}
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
