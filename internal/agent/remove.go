package agent

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/winch-operator/winch/internal/hostspec"
)

// remove converges on the empty spec, and only then deletes the agent and its inventory. Once the order is
// stored the service works on it too, so the loss of SSH along with the networks does not hold it up.
func (c *command) remove(ctx context.Context) error {
	keysOnly := hostspec.Live{Keys: c.request.Spec.Live.Keys}
	if !c.installed {
		p := c.newPass(nil, keysOnly)
		p.authorizeKeys(ctx)
		return errors.Join(p.failures...)
	}
	// The agent's service is the last to go: while it is there, a later command knows that work remains.
	if _, found, _ := c.lookup(ServiceName); !found {
		if err := c.installAgent(ctx); err != nil {
			return err
		}
	}
	if err := c.update(func(s *state) { c.orderRemoval(s, keysOnly) }); err != nil {
		return err
	}
	c.upstream = false
	if err := c.converge(ctx, true); err != nil {
		return err
	}
	return wrap("deleting the agent", c.uninstallAgent(ctx))
}

func (c *command) orderRemoval(s *state, live hostspec.Live) {
	core := cmp.Or(s.Core, s.Leaving)
	if len(c.nodeServices) > 0 && (core == nil || c.upstream) {
		// A node that this agent has no record of is taken to hold what the operator would put there.
		core, s.Adopting = orEmpty(c.request.Spec.Core), true
		s.Inventory.Files = withFold(s.Inventory.Files, pathsOf(slices.Concat(core.Files, c.request.Spec.Live.Files))...)
		s.Inventory.Directories = withFold(s.Inventory.Directories, core.Directories...)
	}
	s.Leaving, s.Setup = orEmpty(core), setupState{}
	s.Core, s.Previous, s.Live, s.Staged, s.Rejoin = nil, nil, live, nil, false
	// These are recorded after they are made, so a kill may have left one out.
	s.Inventory.Exclusions = withFold(s.Inventory.Exclusions, s.Leaving.DefenderExclusions...)
	for _, port := range s.Leaving.Ports {
		if !slices.Contains(s.Inventory.Ports, port) {
			s.Inventory.Ports = append(s.Inventory.Ports, port)
		}
	}
}

// leave takes away what the node's programs made, once the steps before it have ended them.
func (p *pass) leave(ctx context.Context) {
	core := p.state.Leaving
	if core == nil || !p.thorough || len(p.failures) > 0 {
		return
	}
	p.change(hostspec.Change{Kind: hostspec.LeaveCluster}, func() error {
		if err := p.forgetCluster(core); err != nil {
			return err
		}
		if network := core.PodNetwork; network != nil {
			for _, name := range []string{network.Name, network.Base} {
				if err := p.deleteNetwork(ctx, name); err != nil {
					return err
				}
			}
			if err := p.restoreRoute(ctx, core); err != nil {
				return err
			}
		}
		return p.update(func(s *state) { s.Leaving, s.Node, s.Network, s.Certified = nil, node{}, builtNetwork{}, false })
	})
}

// forgetCluster deletes the credentials and leases that the node's programs wrote.
func (h *host) forgetCluster(core *hostspec.Core) error {
	paths := []string{core.Kubeconfig, core.ClientCertificate}
	for _, name := range h.list(parent(core.ClientCertificate)) {
		if strings.HasPrefix(name, "kubelet") {
			paths = append(paths, join(parent(core.ClientCertificate), name))
		}
	}
	if network := core.PodNetwork; network != nil {
		paths = append(append(paths, network.Leases), h.overlayCertificates(network)...)
	}
	for _, path := range paths {
		if err := h.removeNamed(path); err != nil {
			return wrap("deleting "+path, err)
		}
	}
	return nil
}

func (h *host) uninstallAgent(ctx context.Context) error {
	if err := h.stop(ctx, ServiceName); err != nil {
		return err
	}
	if err := errors.Join(h.removeTree(stateDir), h.removeIfEmpty(rootDir)); err != nil {
		return err
	}
	if err := ignoreAbsent(h.sys.DeleteService(ServiceName)); err != nil {
		return err
	}
	h.installed, h.trusted = false, false
	return nil
}
