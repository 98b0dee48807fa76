package lifecycle

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/ssh/remote"
	"github.com/winch-operator/winch/reconcile/fleet"
	"github.com/winch-operator/winch/statemachine"
)

const (
	// gatePatience is how long the agent waits for the cluster before it reports back.
	gatePatience = 15 * time.Second
	// shutdownTime is how long a host may go on answering after a restart order before it is asked again.
	shutdownTime = time.Minute
)

// errRestartIgnored is how a restart order ends that the host outlived.
var errRestartIgnored = errors.New("the host is still up a minute after the order")

// deadline bounds an operation. A dead connection is noticed much sooner, by its keepalives.
func deadline(action statemachine.Action) time.Duration {
	switch action {
	case statemachine.Connect, statemachine.ProveKey:
		return 2 * time.Minute
	case statemachine.Plan, statemachine.Await, statemachine.Drain:
		return 10 * time.Minute
	default:
		return 45 * time.Minute
	}
}

// errand is one request to the agent, with what goes before and after it.
type errand struct {
	link    *link
	target  *fleet.Target
	request hostspec.Request
	// missing are the blobs to upload.
	missing []string
}

func (e errand) run(ctx context.Context) outcome {
	var status *hostspec.Status
	var err error
	switch {
	case e.request.Verb == hostspec.Reboot:
		status, err = e.reboot(ctx)
	case e.request.Verb == hostspec.Remove:
		status, err = e.clean(ctx)
	case len(e.missing) > 0:
		status, err = e.uploadAndApply(ctx)
	default:
		status, err = e.ask(ctx)
	}
	if err != nil {
		return outcome{err: err}
	}
	return outcome{status: status}
}

func (e errand) ask(ctx context.Context) (*hostspec.Status, error) {
	e.request.Now = time.Now()
	status, err := e.link.Run(ctx, e.target.Agent, e.request)
	return &status, err
}

// uploadAndApply lets the agent get on, above all with the Containers feature, while the blobs travel.
func (e errand) uploadAndApply(ctx context.Context) (status *hostspec.Status, err error) {
	group, both := errgroup.WithContext(ctx)
	group.Go(func() error { return e.link.Upload(both, e.sources()...) })
	group.Go(func() (err error) {
		status, err = e.ask(both)
		return err
	})
	if err := group.Wait(); err != nil || status.Problem != nil || len(status.MissingBlobs) == 0 {
		return status, err
	}
	if status.RebootNeeded && e.request.Drained {
		// The restart order stages them.
		status.MissingBlobs = nil
		return status, nil
	}
	if status, err = e.ask(ctx); err == nil && status.Problem == nil && len(status.MissingBlobs) > 0 {
		err = errors.New("an upload arrived damaged")
	}
	return status, err
}

func (e errand) sources() []remote.Source {
	if e.request.Spec.Core == nil {
		return nil
	}
	var sources []remote.Source
	for _, file := range e.request.Spec.Core.Files {
		if blob := file.Blob; blob != nil && slices.Contains(e.missing, blob.SHA256) {
			sources = append(sources, remote.Source{
				SHA256: blob.SHA256, Size: blob.Size,
				Open: func() (io.ReadCloser, error) { return e.target.Payload.Open(blob.SHA256) },
			})
		}
	}
	return sources
}

// reboot orders a restart and waits for the host to go. It gives a status only if the host is staying up.
func (e errand) reboot(ctx context.Context) (*hostspec.Status, error) {
	status, err := e.ask(ctx)
	if errors.Is(err, remote.ErrCut) {
		return nil, nil
	}
	if err != nil || status.Problem != nil || status.Identity.BootID != e.request.BootID {
		return status, err
	}
	select {
	case <-e.link.Closed():
		return nil, nil
	case <-time.After(shutdownTime):
		return nil, errRestartIgnored
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// clean has the agent remove everything but itself, and then removes the agent.
func (e errand) clean(ctx context.Context) (*hostspec.Status, error) {
	status, err := e.ask(ctx)
	switch {
	case err != nil || status.Problem != nil:
		return status, err
	case !status.Removed:
		return nil, errors.New("the agent did not finish")
	default:
		return status, e.link.Leave(ctx)
	}
}
