package session

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/utils/clock"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/ssh/remote"
	"github.com/winch-operator/winch/statemachine"
)

const (
	// These bound a call. A dead connection is noticed much sooner, by its keepalives.
	questionLimit = 10 * time.Minute
	changeLimit   = 45 * time.Minute
	// shutdownTime is how long a host may go on answering after a restart order before it is asked again.
	shutdownTime = time.Minute
)

// errRestartIgnored is how a restart order ends that the host outlived.
var errRestartIgnored = errors.New("the host is still up a minute after the order")

// Call is one request to the agent, with what goes before and after it.
type Call struct {
	Agent   remote.Source
	Request hostspec.Request
	// Uploads are the blobs that the host lacks.
	Uploads []remote.Source
	// Before, if set, is the last check before the request is sent. Its error calls the request off.
	Before func(context.Context) error
	// Resumable says that after a cut the same request may simply be sent again.
	Resumable bool
}

type agentCall struct {
	Call
	connection Connection
	clock      clock.Clock
}

// Call has the agent act on a request, in the background.
func (s *Session) Call(ctx context.Context, action statemachine.Action, call Call) {
	limit := changeLimit
	if action == statemachine.Plan || action == statemachine.Await || action == statemachine.SendHold || call.Request.Verb == hostspec.Patch {
		limit = questionLimit
	}
	s.start(ctx, action, limit, agentCall{call, s.connection, s.clock}.run)
}

func (c agentCall) run(ctx context.Context) Result {
	if c.Before != nil {
		if err := c.Before(ctx); err != nil {
			return Result{Err: err, keepReport: true}
		}
	}
	var status *hostspec.Status
	var err error
	switch {
	case c.Request.Verb == hostspec.Reboot:
		status, err = c.reboot(ctx)
	case c.Request.Verb == hostspec.Remove:
		status, err = c.remove(ctx)
	case len(c.Uploads) > 0:
		status, err = c.uploadAndApply(ctx)
	default:
		status, err = c.send(ctx)
	}
	if err != nil {
		return Result{Err: err, hangUp: true, keepReport: c.Resumable && errors.Is(err, remote.ErrCut)}
	}
	// The answer to a hold measures nothing, and there is none from a host that has gone down as it was told to.
	return Result{Status: status, hangUp: status == nil, keepReport: c.Request.Verb == hostspec.Hold}
}

func (c agentCall) send(ctx context.Context) (*hostspec.Status, error) {
	c.Request.Now = c.clock.Now()
	status, err := c.connection.Run(ctx, c.Agent, c.Request)
	return &status, err
}

// uploadAndApply lets the agent get on, above all with the Containers feature, while the blobs travel.
func (c agentCall) uploadAndApply(ctx context.Context) (status *hostspec.Status, err error) {
	group, both := errgroup.WithContext(ctx)
	group.Go(func() error { return c.connection.Upload(both, c.Uploads...) })
	group.Go(func() (err error) {
		status, err = c.send(both)
		return err
	})
	if err := group.Wait(); err != nil || status.Problem != nil || len(status.MissingBlobs) == 0 {
		return status, err
	}
	if status.RebootNeeded && c.Request.Drained {
		// The restart order stages them.
		status.MissingBlobs = nil
		return status, nil
	}
	if status, err = c.send(ctx); err == nil && status.Problem == nil && len(status.MissingBlobs) > 0 {
		err = errors.New("an upload arrived damaged")
	}
	return status, err
}

// reboot orders a restart and waits for the host to go. It gives a status only if the host is staying up.
func (c agentCall) reboot(ctx context.Context) (*hostspec.Status, error) {
	status, err := c.send(ctx)
	if errors.Is(err, remote.ErrCut) {
		return nil, nil
	}
	if err != nil || status.Problem != nil || status.Identity.BootID != c.Request.BootID {
		return status, err
	}
	select {
	case <-c.connection.Closed():
		return nil, nil
	case <-c.clock.After(shutdownTime):
		return nil, errRestartIgnored
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// remove has the agent take away everything but itself, and then removes the agent.
func (c agentCall) remove(ctx context.Context) (*hostspec.Status, error) {
	status, err := c.send(ctx)
	if err != nil || !status.Removed {
		return status, err
	}
	return status, c.connection.Leave(ctx)
}
