package agent

import (
	"context"
	"slices"
	"strings"

	"github.com/winch-operator/winch/internal/hostspec"
)

// directories are for administrators alone. The kubelet's is among them because it holds the node's private key.
func (d desired) directories() (dirs []string) {
	for _, dir := range slices.Concat(d.core.Directories, programDirectories(d.core), []string{parent(d.core.ClientCertificate)}) {
		if dir != "" {
			dirs = withFold(dirs, strings.TrimSuffix(dir, `\`))
		}
	}
	return dirs
}

func programDirectories(core *hostspec.Core) (dirs []string) {
	for _, file := range blobFiles(core) {
		dirs = withFold(dirs, parent(file.Path))
	}
	return dirs
}

func (p *pass) makeDirectories(context.Context) {
	unready := slices.DeleteFunc(p.directories(), func(dir string) bool {
		return containsFold(p.state.Inventory.Directories, dir) && p.exists(dir)
	})
	if len(unready) == 0 {
		return
	}
	p.repair(hostspec.Change{Kind: hostspec.MakeDirectories}, func() error {
		var claimed []string
		for _, dir := range unready {
			// Any user may have made one that is there already.
			if err := ignoreAbsent(p.sys.Protect(dir)); err != nil {
				return err
			}
			claimed = append(append(claimed, p.absentDirs(dir)...), dir)
		}
		err := p.update(func(s *state) { s.Inventory.Directories = withFold(s.Inventory.Directories, claimed...) })
		for i := 0; err == nil && i < len(unready); i++ {
			err = p.makeDirectory(unready[i])
		}
		return err
	})
}

// makeDirectory leaves the ancestors ordinary: pods read their volumes through what C:\var passes down.
func (h *host) makeDirectory(dir string) error {
	if h.exists(dir) {
		return h.sys.Protect(dir)
	}
	if err := h.sys.MkdirAll(parent(dir) + `\`); err != nil {
		return err
	}
	return h.sys.Mkdir(dir)
}

// removeStrayDirectories takes the empty directories of the inventory that nothing needs. Logs stay.
func (p *pass) removeStrayDirectories() {
	// A stray file that is still to be deleted must keep its directory in the inventory, or that would be left empty.
	needed := slices.Concat(p.neededPaths(), p.state.Inventory.Files)
	innermostFirst := slices.SortedFunc(slices.Values(p.state.Inventory.Directories), func(a, b string) int { return len(b) - len(a) })
	for _, dir := range innermostFirst {
		if holdsAny(dir, needed) {
			continue
		}
		if within(dir, logDir) || p.check(p.removeIfEmpty(dir)) {
			p.state.Inventory.Directories, p.unsaved = withoutFold(p.state.Inventory.Directories, dir), true
		}
	}
}

// isStrayDirectory is false while the host is leaving, which has its own order.
func (p *pass) isStrayDirectory(dir string) bool {
	return p.state.Leaving == nil && containsFold(p.state.Inventory.Directories, dir) && !within(dir, logDir) && !holdsAny(dir, p.neededPaths())
}

func (p *pass) neededPaths() []string {
	return slices.Concat(p.directories(), pathsOf(p.files()), []string{stateDir, logDir})
}

func holdsAny(dir string, paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return within(path, dir) })
}
