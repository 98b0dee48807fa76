package agent

import (
	"context"
	"slices"
	"strings"

	"github.com/winch-operator/winch/internal/hostspec"
)

const (
	overlayCertificatePrefix = "ovnkube-client-"
	// keptOverlayCertificates counts the link to the current one, whose name sorts after every date.
	keptOverlayCertificates = 3
)

// tidy does the housekeeping, which is no part of a plan: a host that needs some is still converged.
func (p *pass) tidy(context.Context) {
	if p.dry || !p.thorough {
		return
	}
	if p.state.Leaving == nil {
		p.removeStrayDirectories()
	}
	p.rotateLogs()
	for _, file := range blobFiles(p.core) {
		p.check(p.storeFromPlace(file))
	}
	blobs := slices.Concat(blobHashes(p.core), p.state.Staged)
	if kept := p.state.Previous; kept != nil {
		blobs = append(blobs, blobHashes(&kept.Core)...)
	}
	p.sweep(blobDir, func(name string) bool { return slices.Contains(blobs, name) })
	p.sweepScripts()
	p.sweep(scratchDir, func(string) bool { return false })
	if service, err := p.sys.Service(ServiceName); err == nil && sameConfig(service.ServiceConfig, agentConfig(p.state.Agent)) {
		p.sweep(agentDir, func(name string) bool { return strings.HasPrefix(p.state.Agent, name) })
	}
	if network := p.core.PodNetwork; network != nil {
		certificates := p.overlayCertificates(network)
		for _, path := range certificates[:max(len(certificates)-keptOverlayCertificates, 0)] {
			_ = p.removeFile(path)
		}
	}
	for path := range p.state.Hashes {
		if !p.exists(path) {
			delete(p.state.Hashes, path)
			p.unsaved = true
		}
	}
}

// overlayCertificates lists the overlay's client certificates, oldest first.
func (h *host) overlayCertificates(network *hostspec.PodNetwork) (paths []string) {
	for _, name := range h.list(network.OverlayCertificates) {
		if strings.HasPrefix(name, overlayCertificatePrefix) {
			paths = append(paths, join(network.OverlayCertificates, name))
		}
	}
	slices.Sort(paths)
	return paths
}
