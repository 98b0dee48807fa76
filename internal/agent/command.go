package agent

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/winch-operator/winch/internal/hostspec"
)

// command is one request, and the host that it is about.
type command struct {
	*host
	inbox   inbox
	request hostspec.Request
	// scripts are those of the request's setup steps, by hash.
	scripts map[string][]byte
	// arrived is the host's clock as the command began, before any wait for the lock.
	arrived time.Time
	// misdirected says that the request is meant for another node.
	misdirected bool
}

func (c *command) run(ctx context.Context, requestHash string) (status hostspec.Status, err error) {
	if !c.facts.Administrator {
		_, _ = c.inbox.takeRequest(requestHash)
		return status, problem(hostspec.NotAdministrator, "the SSH user is not an administrator: add it to the Administrators group")
	}
	err = c.locked(ctx, func() (err error) {
		// Under the lock, so that a command which a newer one overtook finds its request gone.
		if c.request, err = c.inbox.takeRequest(requestHash); errors.Is(err, errBadDelivery) {
			return err
		}
		if err := errors.Join(err, validate(c.request), c.open()); err != nil {
			return err
		}
		c.scripts = takeScripts(c.request.Spec.Core)
		status, err = c.obey(ctx)
		return err
	})
	switch {
	case err != nil, c.misdirected:
		return status, err
	case c.request.Verb == hostspec.Apply:
		return c.settle(ctx, status)
	case c.request.Verb == hostspec.Patch:
		return c.followPatch(ctx, status.Patch)
	default:
		return status, nil
	}
}

func (c *command) obey(ctx context.Context) (hostspec.Status, error) {
	if other, err := c.otherNode(ctx); err != nil || other != "" {
		c.misdirected = true
		return hostspec.Status{Identity: hostspec.Identity{NodeName: other}}, err
	}
	if c.request.Verb == hostspec.Plan {
		return c.plan(ctx)
	}
	if c.request.Verb == hostspec.Patch {
		run, err := c.orderPatch()
		return hostspec.Status{Patch: run.PatchStatus}, err
	}
	// These count even if the rest fails, as it does with an agent that cannot be installed.
	if c.trusted {
		if err := c.update(func(s *state) { s.Hold, s.Previous = c.request.Hold, c.wayBack() }); err != nil {
			return hostspec.Status{}, err
		}
	}
	switch c.request.Verb {
	case hostspec.Hold:
		return hostspec.Status{}, nil
	case hostspec.Remove:
		err := c.remove(ctx)
		return hostspec.Status{Removed: err == nil}, err
	}
	return c.apply(ctx)
}

// otherNode names the host's node if that is not the one that the request is meant for.
func (c *command) otherNode(ctx context.Context) (name string, err error) {
	switch name = c.state.Node.Name; {
	case c.request.Node == "":
		return "", nil
	case name != "":
	case c.request.Spec.Core != nil:
		name, err = c.nodeName(ctx, c.request.Spec.Core)
	case c.request.Verb == hostspec.Remove && len(c.nodeServices) > 0:
		err = errors.New("the host runs a node that the agent has no record of, and without a payload Winch cannot tell which")
	}
	if err != nil || name == c.request.Node {
		return "", err
	}
	return name, nil
}

// core is the core that the host is measured against, if any.
func (c *command) core() *hostspec.Core {
	switch back := c.wayBack(); {
	case !c.request.GoBack && c.request.Spec.Core != nil:
		return c.request.Spec.Core
	case c.upstream:
		return nil
	case c.request.GoBack && back != nil:
		return &back.Core
	}
	return c.state.Core
}

// live is the request's live spec, completed with what it asks the host to keep.
func (c *command) live() hostspec.Live {
	asked, applied := c.request.Spec.Live, c.state.Live
	live := hostspec.Live{Files: slices.Clone(asked.Files), TrustedRoots: asked.TrustedRoots, Keys: asked.Keys}
	for _, file := range applied.Files {
		kept := slices.ContainsFunc(asked.KeepFiles, func(path string) bool { return within(file.Path, path) })
		if kept && !containsFold(pathsOf(asked.Files), file.Path) {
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
	// The ordered pass is made. If the connection is cut, newer commands may finish the work and set a hold between
	// the passes below, so these must tell drift from work, and respect a hold, as the service's do.
	c.unattended = true
	deadline := time.Now().Add(c.request.Patience)
	for c.worthWaiting(status) || c.kubeletStopsSoon(ctx, deadline) {
		if time.Now().After(deadline) {
			return status, c.networkTrouble
		}
		if c.worthWaiting(status) {
			c.rest(ctx, min(passInterval, time.Until(deadline)))
		}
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
	stopped := slices.ContainsFunc(status.Live, func(change hostspec.Change) bool { return change.Kind == hostspec.StartService })
	return (c.waitingAt != "" || stopped) && len(status.MissingBlobs) == 0 &&
		(!status.NeedsCertificate || c.request.AwaitCertificate)
}

// kubeletStopsSoon watches the first moment of a kubelet whose core is not yet proved. A kubelet tells Windows
// that it runs before it has read its settings, so its start says little.
func (c *command) kubeletStopsSoon(ctx context.Context, deadline time.Time) bool {
	run, started := c.state.Boot.Runs[kubeletService]
	left := min(firstMoment-c.facts.Now.Sub(run.Since), firstMoment, time.Until(deadline))
	if !started || left <= 0 || c.state.Previous == nil || c.state.Hold == hostspec.HoldMaintenance {
		return false
	}
	return poll(ctx, left, func() bool { return !c.sys.ServiceRuns(kubeletService) })
}
