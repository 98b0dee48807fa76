package agent

import (
	"context"
	"errors"
	"slices"

	"github.com/winch-operator/winch/internal/hostspec"
)

// apply stores as much of the request as is allowed and possible, and converges on that.
func (c *command) apply(ctx context.Context) (hostspec.Status, error) {
	refusal := c.preflight(ctx)
	if refusal != nil && !c.installed {
		return hostspec.Status{}, refusal
	}
	if err := c.installAgent(ctx); err != nil {
		status, _ := c.report(ctx)
		return status, err
	}
	c.restarting = c.request.Verb == hostspec.Reboot && c.request.BootID == c.facts.BootID

	failure := errors.Join(refusal, c.accept(ctx, refusal == nil), c.converge(ctx, true))
	c.tidyInbox(ctx)
	status, err := c.report(ctx)
	if len(status.MissingBlobs) > 0 && errors.Is(failure, errBlobMissing) {
		failure = nil // The status asks for it, and the next Apply meets any other fault again.
	}
	if c.restarting {
		c.log.Info("restarting the host")
		err = errors.Join(err, wrap("restarting the host", c.sys.Reboot()))
	}
	return status, errors.Join(failure, err)
}

// accept stores the live spec and, if it may, the core. Nothing is acted on before it is stored.
func (c *command) accept(ctx context.Context, coreAllowed bool) error {
	if c.state.Leaving != nil {
		if err := c.converge(ctx, true); err != nil {
			return wrap("finishing an earlier removal", err)
		}
	}
	err := c.update(func(s *state) {
		s.Live, s.Hold = c.live(), c.request.Hold
		s.Rejoin = s.Rejoin || c.request.Rejoin && len(c.nodeServices) > 0
		if c.lostCertificate() {
			delete(s.Started, kubeletService)
			s.Certified = false
		}
	})
	if core := c.core(); err == nil && core != nil && coreAllowed {
		return c.acceptCore(ctx, core)
	}
	return err
}

// acceptCore stores a core once its blobs are staged, and the node is drained or no pod would feel it.
func (c *command) acceptCore(ctx context.Context, core *hostspec.Core) error {
	node, err := c.nodeFor(ctx, core)
	if err != nil {
		return err
	}
	stageOnly := c.request.StageOnly && c.isNew(core)
	if c.request.Drained && !stageOnly {
		if err := c.changeMachine(ctx, core); err != nil {
			return err
		}
	}
	complete, err := c.stage(core)
	if err != nil || !complete || stageOnly || !c.isNew(core) && !c.request.GoBack {
		return err
	}
	if !c.request.Drained && len(slices.Concat(c.machineChanges(core), c.setupChanges(core), c.disruptions(core, node))) > 0 {
		return nil
	}

	first := c.state.Core == nil || c.upstream
	if first && len(c.nodeServices) == 0 {
		// What an earlier life in another cluster left behind would clash with this one.
		if err := c.forgetCluster(core); err != nil {
			return err
		}
	}
	kept, err := c.previousAfter(core)
	if err != nil {
		return err
	}
	setup, err := c.stageSetup(core, first && len(c.nodeServices) == 0)
	if err != nil {
		return err
	}
	c.log.Info("accepting a core", "revision", core.Revision, "drained", c.request.Drained)
	err = c.update(func(s *state) {
		if first {
			s.Adopting = len(c.nodeServices) > 0
			s.Started = c.alreadyRight(desired{core: core, live: s.Live, node: node})
		}
		s.Core, s.Node, s.Previous, s.Setup = core, node, kept, setup
	})
	c.upstream = c.upstream && err != nil
	return err
}
