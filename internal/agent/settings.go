package agent

import (
	"context"
	"slices"

	"github.com/winch-operator/winch/internal/hostspec"
)

func (p *pass) openPorts(ctx context.Context) {
	setAll(p, p.core.Ports, &p.state.Inventory.Ports,
		func(port hostspec.Port) string { return "the firewall rule " + port.Rule },
		func(port hostspec.Port, open bool) error {
			if open {
				return p.sys.OpenPort(ctx, port)
			}
			return p.sys.ClosePort(ctx, port)
		})
}

func (p *pass) excludeFromDefender(ctx context.Context) {
	setAll(p, p.core.DefenderExclusions, &p.state.Inventory.Exclusions,
		func(executable string) string { return "the Defender exclusion of " + executable },
		func(executable string, excluded bool) error {
			return p.sys.SetDefenderExclusion(ctx, executable, excluded)
		})
}

// setAll converges settings that are too slow to query, so the inventory stands for the host.
func setAll[T comparable](p *pass, wanted []T, recorded *[]T, name func(T) string, set func(T, bool) error) {
	if !p.thorough {
		return
	}
	for _, item := range slices.Clone(*recorded) {
		if !slices.Contains(wanted, item) && p.change(hostspec.RemoveSetting.Of(name(item)), func() error { return set(item, false) }) && !p.dry {
			*recorded, p.unsaved = slices.DeleteFunc(*recorded, func(other T) bool { return other == item }), true
		}
	}
	for _, item := range wanted {
		if !slices.Contains(*recorded, item) && p.change(hostspec.AddSetting.Of(name(item)), func() error { return set(item, true) }) && !p.dry {
			*recorded, p.unsaved = append(*recorded, item), true
		}
	}
}
