package agent

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/winch-operator/winch/internal/hostspec"
)

// writeFiles repairs a file without restarting its service, which read the right bytes when it started.
func (p *pass) writeFiles(ctx context.Context) {
	files := p.files()
	p.lostFile = nil
	if !p.dry && !p.check(p.claimFiles(files)) {
		p.unwritten = pathsOf(files)
		return
	}
	for _, file := range files {
		if needsNetwork(file) && p.network.ID == "" {
			continue
		}
		// What depends on a new pod network or a new forwarder is written under any hold, and is no repair.
		renewed := needsNetwork(file) && p.attached || needsForwarder(file) && p.forwarder != p.state.Forwarder
		rebuilt := renewed || needsNetwork(file) && !p.exists(file.Path)
		if p.paused && !rebuilt {
			continue
		}
		switch want := p.wantedHash(file); {
		case p.digest(file.Path) == want:
		case file.Blob != nil && !p.isStored(want):
			// This must fail no request: the operator may by now have only a newer file, which waits for a drain.
			p.unwritten, p.lostFile = append(p.unwritten, file.Path), wrap(file.Path, errBlobMissing)
		case !p.changeOrRepair(!renewed, hostspec.WriteFile.Of(file.Path), func() error { return p.writeFile(ctx, file, want) }):
			p.unwritten = append(p.unwritten, file.Path)
		}
	}
	behind := func(file hostspec.File) bool { return needsForwarder(file) && containsFold(p.unwritten, file.Path) }
	if !p.dry && p.forwarder != p.state.Forwarder && !slices.ContainsFunc(files, behind) {
		p.state.Forwarder, p.unsaved = p.forwarder, true
	}
}

func (p *pass) writeFile(ctx context.Context, file hostspec.File, hash string) error {
	if needsForwarder(file) && p.forwarder == (forwarderAccess{}) {
		return errNoForwarder
	}
	if err := p.endOrphanedHelpers(ctx, file.Path); err != nil {
		return err
	}
	if file.Blob != nil {
		return p.restore(file)
	}
	return p.writeVerified(file.Path, bytes.NewReader(p.content(file)), hash)
}

// endOrphanedHelpers ends the processes of an executable that have outlived their service.
func (p *pass) endOrphanedHelpers(ctx context.Context, path string) error {
	for _, service := range p.core.Services {
		if containsFold(service.Helpers, path) && p.exists(path) && !p.sys.ServiceRuns(service.Name) {
			return p.sys.EndProcesses(ctx, path)
		}
	}
	return nil
}

// claimFiles enters files, and the directories to be made for them, in the inventory before they exist.
func (h *host) claimFiles(files []hostspec.File) error {
	fresh := slices.DeleteFunc(pathsOf(files), func(path string) bool { return containsFold(h.state.Inventory.Files, path) })
	if len(fresh) == 0 {
		return nil
	}
	return h.update(func(s *state) {
		for _, path := range fresh {
			s.Inventory.Files = append(s.Inventory.Files, path)
			s.Inventory.Directories = withFold(s.Inventory.Directories, h.absentDirs(parent(path))...)
		}
	})
}

// removeStrayFiles waits for the live files to be written: a registry's file may hold until the one for all registries does.
func (p *pass) removeStrayFiles(ctx context.Context) {
	unwritten := func(file hostspec.File) bool { return containsFold(p.unwritten, file.Path) }
	if !p.thorough || slices.ContainsFunc(p.live.Files, unwritten) {
		return
	}
	wanted := pathsOf(p.files())
	for _, path := range p.state.Inventory.Files {
		if containsFold(wanted, path) {
			continue
		}
		p.change(hostspec.DeleteFile.Of(path), func() error {
			if isExecutable(path) && p.exists(path) {
				if err := p.sys.EndProcesses(ctx, path); err != nil {
					return err
				}
			}
			if err := errors.Join(p.removeFile(path+hostspec.PartSuffix), p.removeFile(path)); err != nil {
				return err
			}
			// To containerd, a registry's empty directory says that it has no rules. The file stays in the inventory
			// until this is done, so a pass that is killed here is finished by the next.
			if dir := parent(path); p.isStrayDirectory(dir) {
				if err := p.removeIfEmpty(dir); err != nil {
					return err
				}
			}
			p.state.Inventory.Files, p.unsaved = withoutFold(p.state.Inventory.Files, path), true
			return nil
		})
	}
}

func pathsOf(files []hostspec.File) []string {
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = file.Path
	}
	return paths
}
