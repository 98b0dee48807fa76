package agent

import (
	"slices"

	"github.com/winch-operator/winch/internal/hostspec"
)

// disruptions names what pods would feel if core were applied. It compares definitions and never asks what runs:
// a service that happens to be down does not make a change harmless.
func (h *host) disruptions(core *hostspec.Core, node node) []hostspec.Change {
	if h.upstream {
		return []hostspec.Change{{Kind: hostspec.TakeOver}, hostspec.RestartService.Of(kubeletService)}
	}
	if !h.isNew(core) {
		return nil
	}
	next := desired{core: core, node: node}
	if h.state.Core == nil {
		return h.disruptionsUnrecorded(next)
	}
	applied := desired{core: h.state.Core, node: h.state.Node}
	var changes []hostspec.Change
	var stopping []string
	for _, old := range applied.core.Services {
		service, kept := next.service(old.Name)
		if kept && applied.fingerprint(old) == next.fingerprint(service) && !dependsOnAny(old.DependsOn, stopping) {
			continue
		}
		stopping = append(stopping, old.Name)
		switch {
		case !old.Critical && !service.Critical:
		case kept:
			changes = append(changes, hostspec.RestartService.Of(old.Name))
		default:
			changes = append(changes, hostspec.DropService.Of(old.Name))
		}
	}
	return changes
}

// disruptionsUnrecorded judges a host that has node services and no record of them by what is on its disk.
func (h *host) disruptionsUnrecorded(next desired) []hostspec.Change {
	right := h.alreadyRight(next)
	var changes []hostspec.Change
	for _, name := range h.nodeServices {
		switch service, kept := next.service(name); {
		case !kept:
			changes = append(changes, hostspec.DropService.Of(name))
		case service.Critical && right[service.Name] == "":
			changes = append(changes, hostspec.RestartService.Of(name))
		}
	}
	return changes
}

// alreadyRight gives the fingerprints of the services that the host has just as they are desired.
func (h *host) alreadyRight(d desired) map[string]string {
	right := map[string]string{}
	for _, service := range d.core.Services {
		actual, err := h.sys.Service(service.Name)
		if err != nil || !sameConfig(actual.ServiceConfig, d.config(service)) {
			continue
		}
		if !slices.ContainsFunc(d.inputs(service), func(file hostspec.File) bool {
			return !needsNetwork(file) && h.digest(file.Path) != d.wantedHash(file)
		}) {
			right[service.Name] = d.fingerprint(service)
		}
	}
	return right
}

func dependsOnAny(dependencies, names []string) bool {
	return slices.ContainsFunc(dependencies, func(name string) bool { return containsFold(names, name) })
}
