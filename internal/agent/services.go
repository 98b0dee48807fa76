package agent

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/winch-operator/winch/internal/hostspec"
)

func describe(name string) string { return mark + " " + name }

func sameConfig(a, b ServiceConfig) bool {
	return a.Description == b.Description && a.Automatic == b.Automatic && slices.Equal(a.Command, b.Command) &&
		slices.EqualFunc(a.DependsOn, b.DependsOn, strings.EqualFold) && slices.Equal(a.Environment, b.Environment)
}

// stop stops a service after the marked services that depend on it.
func (h *host) stop(ctx context.Context, name string) error {
	marked, err := h.sys.ServicesDescribed(mark)
	if err != nil {
		return err
	}
	return h.stopAmong(ctx, name, marked)
}

func (h *host) stopAmong(ctx context.Context, name string, others []string) error {
	others = withoutFold(others, name)
	for _, other := range others {
		if service, err := h.sys.Service(other); err == nil && containsFold(service.DependsOn, name) {
			if err := h.stopAmong(ctx, other, others); err != nil {
				return err
			}
		}
	}
	// In maintenance, a service that its administrator has stopped must stay so.
	if h.state.Hold != hostspec.HoldMaintenance || h.sys.ServiceRuns(name) {
		h.forgetRun(name)
	}
	return wrap("stopping "+name, ignoreAbsent(h.sys.StopService(ctx, name)))
}

func (h *host) deleteService(ctx context.Context, name string) error {
	if err := h.stop(ctx, name); err != nil {
		return err
	}
	return ignoreAbsent(h.sys.DeleteService(name))
}

// removeStrayServices finds services by their mark, so it also takes those of versions that it never knew.
func (p *pass) removeStrayServices(ctx context.Context) {
	if !p.thorough || p.state.Core == nil && p.state.Leaving == nil {
		return
	}
	marked, err := p.sys.ServicesDescribed(mark)
	p.check(wrap("listing services", err))
	for _, name := range marked {
		if _, wanted := p.service(name); !wanted && name != ServiceName && name != upstreamDaemon {
			p.repair(hostspec.RemoveService.Of(name), func() error { return p.deleteService(ctx, name) })
		}
	}
}

// stopOutdatedServices comes before any file is replaced. The stored fingerprint changes only afterwards,
// so a kill at any point leads to the same restart.
func (p *pass) stopOutdatedServices(ctx context.Context) {
	for _, service := range p.core.Services {
		if p.state.Started[service.Name] != p.fingerprint(service) && p.sys.ServiceRuns(service.Name) {
			p.change(hostspec.StopService.Of(service.Name), func() error { return p.stop(ctx, service.Name) })
		}
	}
}

func (p *pass) runServices(ctx context.Context) {
	if p.state.Core == nil {
		return
	}
	var running []string
	var startable []hostspec.Service
	for _, service := range p.core.Services {
		actual, found, err := p.lookup(service.Name)
		if !p.check(err) {
			continue
		}
		config := p.config(service)
		defined := found
		if !p.paused && (!found || !sameConfig(actual.ServiceConfig, config)) {
			defined = p.repair(hostspec.DefineService.Of(service.Name), func() error { return p.sys.PutService(config) })
		}
		_, ran := p.state.Boot.Runs[service.Name]
		switch {
		case actual.Running:
			running = append(running, service.Name)
			if !ran && !p.dry {
				p.setRun(service.Name, run{Since: p.facts.Now, LogStart: p.logSize(service)})
			}
		case ran && p.hold == hostspec.HoldMaintenance && p.state.Started[service.Name] == p.fingerprint(service):
			// Its administrator may have stopped it.
		case defined && !slices.ContainsFunc(service.Reads, func(path string) bool { return containsFold(p.unwritten, path) }):
			startable = append(startable, service)
		}
	}
	p.allRunning = len(running) == len(p.core.Services)
	p.watchCertificate(containsFold(running, kubeletService))
	switch {
	case p.restarting, p.awaitsRestart(p.core):
	case len(p.state.Setup.Due) > 0 || p.state.Setup.Unnamed:
		p.waitingAt = hostspec.SetupGate
	default:
		p.startServices(ctx, startable, running)
	}
}

func (p *pass) startServices(ctx context.Context, services []hostspec.Service, running []string) {
	if !p.dry && len(services) > 0 {
		for _, service := range services {
			if fingerprint := p.fingerprint(service); p.state.Started[service.Name] != fingerprint {
				p.state.Started[service.Name], p.unsaved = fingerprint, true
				p.forgetRun(service.Name)
			}
		}
		p.check(p.flush())
	}
	for _, service := range services {
		switch {
		case !p.isOpen(service.After):
			if p.waitingAt != hostspec.CertificateGate {
				p.waitingAt = service.After
			}
		case slices.ContainsFunc(service.DependsOn, func(name string) bool {
			_, ours := p.service(name)
			return ours && !containsFold(running, name)
		}): // What it depends on is still down.
		case p.start(ctx, service):
			running = append(running, service.Name)
		}
	}
}

// start reports whether the service now runs.
func (p *pass) start(ctx context.Context, service hostspec.Service) bool {
	if p.dry && p.keepsStopping(service) && p.canSpare(service) {
		return false
	}
	next, crashed := p.nextRun(service)
	down := false
	return p.changeOrRepair(crashed, hostspec.StartService.Of(service.Name), func() error {
		if service.Name == kubeletService {
			if err := p.dropStaleCredentials(); err != nil {
				return err
			}
		}
		if isOverlay(service) {
			if err := p.prepareOverlay(ctx); err != nil {
				return err
			}
		}
		if err := p.sys.StartService(ctx, service.Name); err != nil {
			words := p.lastError(service, next.LogStart)
			switch down = true; {
			case p.canSpare(service):
				next.Exits, next.Error = maxExits, cmp.Or(words, err.Error())
			case !p.awaitsNode(service, words):
				return problem(hostspec.ServiceFailed, "%w: %s", err, quoteLog(service, words))
			}
		}
		p.setRun(service.Name, next)
		return nil
	}) && !down
}
