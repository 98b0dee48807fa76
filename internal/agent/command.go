package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/winch-operator/winch/internal/hostspec"
)

// command is one request, and the host that it is about.
type command struct {
	*host
	inbox   inbox
	request hostspec.Request
	// arrived is the host's clock as the command began, before any wait for the lock.
	arrived time.Time
}

func (c *command) run(ctx context.Context, requestHash string) (status hostspec.Status, err error) {
	if !c.facts.Administrator {
		_, _ = c.inbox.takeRequest(requestHash)
		return status, problem(hostspec.NotAdministrator, "the SSH user is not an administrator: add it to the Administrators group")
	}
	err = c.locked(ctx, func() (err error) {
		// Under the lock, so that a command which a newer one overtook finds its request gone.
		if c.request, err = c.inbox.takeRequest(requestHash); err != nil {
			return err
		}
		if err := errors.Join(validate(c.request.Spec), c.open()); err != nil {
			return err
		}
		status, err = c.obey(ctx)
		return err
	})
	if err != nil || c.request.Verb != hostspec.Apply {
		return status, err
	}
	return c.settle(ctx, status)
}

func (c *command) obey(ctx context.Context) (hostspec.Status, error) {
	switch c.request.Verb {
	case hostspec.Plan:
		return c.plan(ctx)
	case hostspec.Apply, hostspec.Reboot:
		return c.apply(ctx)
	case hostspec.Remove:
		err := c.remove(ctx)
		return hostspec.Status{Removed: err == nil}, err
	}
	return hostspec.Status{}, fmt.Errorf("the verb %q is unknown", c.request.Verb)
}

// core is the core that the host is measured against, if any.
func (c *command) core() *hostspec.Core {
	if c.request.Spec.Core != nil || c.upstream {
		return c.request.Spec.Core
	}
	return c.state.Core
}

// live is the request's live spec, completed with what it asks the host to keep.
func (c *command) live() hostspec.Live {
	asked, applied := c.request.Spec.Live, c.state.Live
	live := hostspec.Live{Files: slices.Clone(asked.Files), TrustedRoots: asked.TrustedRoots, Keys: asked.Keys}
	for _, file := range applied.Files {
		if containsFold(asked.KeepFiles, file.Path) && !containsFold(pathsOf(asked.Files), file.Path) {
			live.Files = append(live.Files, file)
		}
	}
	if asked.KeepRoots {
		live.TrustedRoots = slices.Concat(asked.TrustedRoots, rootsNotIn(applied.TrustedRoots, asked.TrustedRoots))
		live.KeepRoots = true
	}
	return live
}

// settle goes on converging until the gates open or patience ends. It stores nothing of the request,
// so a command that outlives its connection cannot undo a newer one.
func (c *command) settle(ctx context.Context, status hostspec.Status) (hostspec.Status, error) {
	deadline := time.Now().Add(c.request.Patience)
	for c.worthWaiting(status) {
		if time.Now().After(deadline) {
			return status, c.networkTrouble
		}
		c.rest(ctx, min(passInterval, time.Until(deadline)))
		err := c.locked(ctx, func() (err error) {
			if err := c.open(); err != nil {
				return err
			}
			failure := c.converge(ctx, true)
			status, err = c.report(ctx)
			return errors.Join(failure, err)
		})
		if err != nil {
			return status, err
		}
	}
	return status, nil
}

func (c *command) worthWaiting(status hostspec.Status) bool {
	stopped := slices.ContainsFunc(status.Live, isStart)
	return (c.waitingAt != "" || stopped) && len(status.MissingBlobs) == 0 &&
		(!status.NeedsCertificate || c.request.AwaitCertificate)
}
