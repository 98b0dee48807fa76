package agent

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/winch-operator/winch/internal/hostspec"
)

const (
	// A service that has exited maxExits times, and never run for steadyTime in between, is broken.
	maxExits   = 3
	steadyTime = 10 * time.Second
	// firstMoment is how long a command watches a kubelet that is on trial.
	firstMoment = time.Second
)

// run is the latest start of a service.
type run struct {
	Since time.Time `json:"since"`
	// LogStart is how long its log was before.
	LogStart int64 `json:"logStart,omitempty"`
	// Exits counts the short runs that came just before, and Error is what the last of them logged.
	Exits int    `json:"exits,omitempty"`
	Error string `json:"error,omitempty"`
}

func (h *host) setRun(service string, r run) {
	if h.state.Boot.Runs == nil {
		h.state.Boot.Runs = map[string]run{}
	}
	h.state.Boot.Runs[service], h.unsaved = r, true
}

func (h *host) forgetRun(service string) {
	if _, ran := h.state.Boot.Runs[service]; ran {
		delete(h.state.Boot.Runs, service)
		h.unsaved = true
	}
}

// nextRun describes a start that is about to be made, and says whether it follows a crash.
func (p *pass) nextRun(service hostspec.Service) (next run, crashed bool) {
	next = run{Since: p.facts.Now, LogStart: p.logSize(service)}
	last, ran := p.state.Boot.Runs[service.Name]
	if !ran {
		return next, false
	}
	words := p.lastError(service, last.LogStart)
	if p.awaitsNode(service, words) {
		return next, false
	}
	next.Exits, next.Error = 1, words
	if p.facts.Now.Sub(last.Since) < steadyTime {
		next.Exits += last.Exits
	}
	return next, true
}

// awaitsNode knows the overlay's exit while the kubelet has yet to register, by the API server's own answer.
func (p *pass) awaitsNode(service hostspec.Service, lastError string) bool {
	return isOverlay(service) &&
		strings.Contains(strings.ReplaceAll(lastError, `\`, ""), fmt.Sprintf("nodes %q not found", p.node.Name))
}

// keepsStopping reports whether a service is broken, whether or not it runs at this instant.
func (p *pass) keepsStopping(service hostspec.Service) bool {
	r := p.state.Boot.Runs[service.Name]
	return r.Exits >= maxExits && p.facts.Now.Sub(r.Since).Abs() < steadyTime
}

// canSpare reports whether the node can serve without a service, whose failure also says nothing about a core on trial.
func (p *pass) canSpare(service hostspec.Service) bool {
	if service.Critical || p.state.Previous == nil {
		return !service.Critical
	}
	before := p.desired
	before.core = &p.state.Previous.Core
	old, had := before.service(service.Name)
	return had && before.fingerprint(old) == p.fingerprint(service)
}

// crashLoop reports the services that keep stopping: those that the node needs, and those that it can spare.
func (p *pass) crashLoop() (needed, spared error) {
	for _, service := range p.core.Services {
		if !p.keepsStopping(service) {
			continue
		}
		failure := problem(hostspec.ServiceFailed, "%s keeps stopping: %s", service.Name, quoteLog(service, p.state.Boot.Runs[service.Name].Error))
		if p.canSpare(service) {
			spared = errors.Join(spared, failure)
		} else {
			needed = errors.Join(needed, failure)
		}
	}
	return needed, spared
}
