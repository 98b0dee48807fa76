package simhost

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/winch-operator/winch/internal/agent"
)

// A patched Server 2022.
const defaultBuild, defaultRevision = 20348, 2700

var validComputerName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,63}$`)

// Facts implements agent.Machine.
func (p *Process) Facts() (facts agent.Facts, err error) {
	err = p.call(func(h *Host) error {
		facts = agent.Facts{
			BootID:           h.boot.id,
			ComputerName:     h.name,
			NextComputerName: h.nextName,
			DNSSuffix:        cmp.Or(h.domain, h.config.DNSSuffix),
			Build:            cmp.Or(h.knobs.Build, defaultBuild),
			Revision:         cmp.Or(h.knobs.Revision, defaultRevision) + h.revisionsAdded,
			Architecture:     cmp.Or(h.knobs.Architecture, "amd64"),
			Server:           !h.knobs.Workstation,
			Administrator:    !h.knobs.NotAdministrator,
			SetupComplete:    !h.knobs.SetupRunning,
			Containers:       h.containers || h.containersInstalled && h.knobs.FeatureShowsEarly,
			FreeBytes:        uint64(max(0, h.disk.free)),
			Now:              time.Now().Add(h.knobs.ClockOffset),
			Addresses:        h.addresses(),
			DefaultAddress:   h.defaultAddress(),
			HNSProcess:       1000 + h.boot.hnsCrashes,

			DeviceLessNICDisabled: h.knobs.DeviceLessNICDisabled,
		}
		if h.knobs.StaticAddress {
			facts.StaticAddresses = []netip.Addr{h.defaultAddress()}
		}
		return nil
	})
	return facts, err
}

func (h *Host) defaultAddress() netip.Addr {
	return cmp.Or(h.knobs.OtherAddress, h.config.Address.Addr())
}

// addresses include those of the endpoints that are attached to the host.
func (h *Host) addresses() []netip.Addr {
	all := []netip.Addr{h.config.Address.Addr(), h.defaultAddress()}
	for _, n := range h.networks {
		for _, address := range n.endpoints {
			all = append(all, address)
		}
	}
	slices.SortFunc(all, netip.Addr.Compare)
	return slices.Compact(all)
}

// SetComputerName implements agent.Machine.
func (p *Process) SetComputerName(name string) error {
	if !validComputerName.MatchString(name) {
		return fmt.Errorf("%q is not a valid computer name", name)
	}
	return p.set("name", func(h *Host) { h.nextName = name })
}

// EnableContainers implements agent.Machine. An installation that is interrupted leaves nothing.
func (p *Process) EnableContainers(ctx context.Context) (restart bool, err error) {
	var (
		installed bool
		takes     time.Duration
	)
	if err := p.call(func(h *Host) error {
		installed, restart, takes = h.containersInstalled, !h.containers, h.knobs.FeatureTime
		return nil
	}); err != nil || installed {
		return restart, err
	}
	if err := p.awaitAtMost(ctx, takes, func() bool { return false }); err != nil {
		return false, err
	}
	return true, p.set("Containers", func(h *Host) { h.containersInstalled = true })
}

// SetMachineVariable sets a variable that services see from the next boot on.
func (p *Process) SetMachineVariable(name, value string) error {
	return p.set(name, func(h *Host) { h.variables[variableName(name)] = value })
}

// UnsetMachineVariable implements agent.Machine.
func (p *Process) UnsetMachineVariable(name string) error {
	return p.set(name, func(h *Host) { delete(h.variables, variableName(name)) })
}

func variableName(name string) string { return strings.ToUpper(name) }
