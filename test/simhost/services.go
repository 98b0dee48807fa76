package simhost

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/winch-operator/winch/internal/agent"
)

var errMarkedForDeletion = errors.New("the service has been marked for deletion")

type service struct {
	agent.ServiceConfig
	// process is set from the order to start until the service shows as stopped.
	process *Process
	// doomed says that the service was deleted while it ran, and goes once it stops.
	doomed bool
}

func (s *service) running() bool { return s.process != nil && s.process.started }

func (p *Process) onService(name string, act func(h *Host, s *service) error) error {
	err := p.call(func(h *Host) error {
		s := h.services[fold(name)]
		if s == nil {
			return fs.ErrNotExist
		}
		return act(h, s)
	})
	if err != nil {
		return fmt.Errorf("service %s: %w", name, err)
	}
	return nil
}

// Service implements agent.Services.
func (p *Process) Service(name string) (state agent.ServiceState, err error) {
	err = p.onService(name, func(_ *Host, s *service) error {
		state = agent.ServiceState{ServiceConfig: cloneConfig(s.ServiceConfig), Running: s.running() && !s.process.stopping}
		return nil
	})
	return state, err
}

// ServiceRuns implements agent.Services.
func (p *Process) ServiceRuns(name string) bool {
	state, _ := p.Service(name)
	return state.Running
}

// ServicesDescribed implements agent.Services.
func (p *Process) ServicesDescribed(prefix string) (names []string, err error) {
	err = p.call(func(h *Host) error {
		for _, s := range h.services {
			if strings.HasPrefix(s.Description, prefix) {
				names = append(names, s.Name)
			}
		}
		return nil
	})
	slices.Sort(names)
	return names, err
}

// PutService implements agent.Services.
func (p *Process) PutService(config agent.ServiceConfig) error {
	return p.call(func(h *Host) error {
		s := h.services[fold(config.Name)]
		switch {
		case config.Name == "" || strings.ContainsAny(config.Name, `\/`) || len(config.Command) == 0:
			return fmt.Errorf("service %q: the name or the command is invalid", config.Name)
		case h.leadsTo(config.DependsOn, config.Name):
			return fmt.Errorf("service %s: its dependencies are circular", config.Name)
		case s == nil:
			s = &service{}
			h.services[fold(config.Name)] = s
		case s.doomed:
			return fmt.Errorf("service %s: %w", config.Name, errMarkedForDeletion)
		}
		s.ServiceConfig = cloneConfig(config)
		h.record(Event{Kind: ServiceDefined, Subject: s.Name})
		return nil
	})
}

// DeleteService implements agent.Services.
func (p *Process) DeleteService(name string) error {
	return p.onService(name, func(h *Host, s *service) error {
		s.doomed = true
		h.reap(s)
		return nil
	})
}

func (h *Host) reap(s *service) {
	if s.doomed && s.process == nil {
		delete(h.services, fold(s.Name))
		h.record(Event{Kind: ServiceDeleted, Subject: s.Name})
	}
}

// leadsTo reports whether a service is among some dependencies, or among theirs.
func (h *Host) leadsTo(dependencies []string, name string) bool {
	return slices.ContainsFunc(dependencies, func(dependency string) bool {
		next := h.services[fold(dependency)]
		return fold(dependency) == fold(name) || (next != nil && h.leadsTo(next.DependsOn, name))
	})
}

func cloneConfig(c agent.ServiceConfig) agent.ServiceConfig {
	c.Command, c.DependsOn, c.Environment = slices.Clone(c.Command), slices.Clone(c.DependsOn), slices.Clone(c.Environment)
	return c
}

// InstallForeignContainerd gives the host a running containerd that its administrator put there.
func (h *Host) InstallForeignContainerd() error {
	const executable = `C:\Program Files\containerd\containerd.exe`
	installer := h.Spawn(`C:\Windows\System32\msiexec.exe`)
	defer installer.Kill()
	return errors.Join(
		h.WriteFile(executable, Executable{Name: "foreign-containerd.exe"}.Bytes()),
		installer.PutService(agent.ServiceConfig{Name: "containerd", Command: []string{executable, "--run-service"}, Automatic: true}),
		installer.StartService(installer.ctx, "containerd"),
	)
}
