package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/winch-operator/winch/internal/hostspec"
)

// maxAttempts keeps a change that never takes effect from restarting the host for ever.
const maxAttempts = 3

// machineChanges names the changes still to make that need a restart.
func (h *host) machineChanges(core *hostspec.Core) (changes []hostspec.Change) {
	if h.mustInstallFeature(core) {
		changes = append(changes, hostspec.Change{Kind: hostspec.InstallFeature})
	}
	if mustRename(core, h.facts.NextComputerName) {
		changes = append(changes, hostspec.RenameHost.Of(core.ComputerName))
	}
	return changes
}

// awaitsRestart says that such a change was made during this boot.
func (h *host) awaitsRestart(core *hostspec.Core) bool {
	renamed := mustRename(core, h.facts.ComputerName) && !mustRename(core, h.facts.NextComputerName)
	return renamed || h.state.Setup.RestartBoot == h.facts.BootID || core.Containers && h.state.FeatureBoot == h.facts.BootID
}

// mustInstallFeature does not believe the facts once an installation has begun: Windows may show the feature before
// it works. Only the installer knows whether a restart is due, so one whose answer was lost is asked again.
func (h *host) mustInstallFeature(core *hostspec.Core) bool {
	unsure := !h.facts.Containers || h.state.Boot.Installing
	return core.Containers && unsure && h.state.FeatureBoot != h.facts.BootID
}

func mustRename(core *hostspec.Core, name string) bool {
	return core.ComputerName != "" && !strings.EqualFold(core.ComputerName, name)
}

// changeMachine makes both changes together, so that one restart serves them.
func (h *host) changeMachine(ctx context.Context, core *hostspec.Core) error {
	changes := hostspec.Describe(h.machineChanges(core))
	if len(changes) == 0 {
		if !h.awaitsRestart(core) && h.state.Attempts != nil {
			h.state.Attempts, h.unsaved = nil, true
		}
		return nil
	}
	if len(h.state.Attempts) >= maxAttempts && !slices.Contains(h.state.Attempts, h.facts.BootID) {
		return fmt.Errorf("after %d restarts the host still needs this, so do it by hand: %s", maxAttempts, strings.Join(changes, ", "))
	}
	h.log.Info("changing the machine", "changes", changes)
	if mustRename(core, h.facts.NextComputerName) {
		if err := h.sys.SetComputerName(core.ComputerName); err != nil {
			return wrap("renaming the host to "+core.ComputerName, err)
		}
	}
	featureBoot := h.state.FeatureBoot
	if h.mustInstallFeature(core) {
		if err := h.update(func(s *state) { s.Boot.Installing = true }); err != nil {
			return err
		}
		restart, err := h.sys.EnableContainers(ctx)
		if err != nil {
			return wrap("installing the Containers feature", err)
		}
		if restart {
			featureBoot = h.facts.BootID
		}
	}
	err := h.update(func(s *state) {
		s.FeatureBoot, s.Attempts, s.Boot.Installing = featureBoot, withFold(s.Attempts, h.facts.BootID), false
	})
	if err != nil {
		return err
	}
	return h.observe()
}
