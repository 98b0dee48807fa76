package agent

import (
	"context"
	"errors"
	"slices"

	"github.com/winch-operator/winch/internal/hostspec"
)

// What the Windows Machine Config Operator leaves on a host.
const (
	upstreamDaemon = "windows-instance-config-daemon"
	upstreamRoots  = rootDir + `\imported-certs.pem`
)

var (
	upstreamFiles = []string{
		rootDir + `\` + upstreamDaemon + ".exe", rootDir + `\wicd-kubeconfig`, upstreamRoots, rootDir + `\ca-bundle.crt`,
		rootDir + `\cni\win-bridge.exe`, `C:\Temp\gcp-get-hostname.ps1`, `C:\Temp\windows-defender-exclusion.ps1`,
		`C:\Temp\hns.psm1`, `C:\Temp\network-conf.ps1`,
	}
	upstreamTrees     = []string{rootDir + `\wicd-certs`, rootDir + `\containerd\registries`}
	upstreamVariables = []string{"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"}
)

// adopt retires upstream's daemon and enters what it owned in the inventory. The later steps then keep what
// the spec wants of that, and delete the rest.
func (p *pass) adopt(ctx context.Context) {
	if !p.state.Adopting {
		return
	}
	p.change(hostspec.Change{Kind: hostspec.AdoptServices}, func() error {
		if err := errors.Join(p.retireDaemon(ctx), p.sys.Protect(rootDir)); err != nil {
			return err
		}
		p.thorough = true
		return p.update(func(s *state) {
			s.Adopting = false
			s.Inventory.Roots = append(s.Inventory.Roots, rootsNotIn(p.certificatesIn(upstreamRoots), s.Inventory.Roots)...)
			s.Inventory.Files = withFold(s.Inventory.Files, slices.DeleteFunc(slices.Clone(upstreamFiles), func(path string) bool { return !p.exists(path) })...)
			for _, tree := range upstreamTrees {
				p.claimTree(&s.Inventory, tree)
			}
		})
	})
}

// retireDaemon deletes the service last, as it is the only sign that the variables are upstream's.
func (h *host) retireDaemon(ctx context.Context) error {
	if _, found, err := h.lookup(upstreamDaemon); !found {
		return err
	}
	if err := h.stop(ctx, upstreamDaemon); err != nil {
		return err
	}
	for _, name := range upstreamVariables {
		if err := h.sys.UnsetMachineVariable(name); err != nil {
			return err
		}
	}
	return h.sys.DeleteService(upstreamDaemon)
}

func (h *host) claimTree(into *inventory, dir string) {
	entries, err := h.sys.ReadDir(dir)
	if err != nil {
		return
	}
	into.Directories = withFold(into.Directories, dir)
	for _, entry := range entries {
		if path := join(dir, entry.Name()); entry.IsDir() {
			h.claimTree(into, path)
		} else {
			into.Files = withFold(into.Files, path)
		}
	}
}
