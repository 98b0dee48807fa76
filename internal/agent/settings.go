package agent

import (
	"context"
	"slices"
	"time"

	"github.com/winch-operator/winch/internal/hostspec"
)

const defenderTimeout = 20 * time.Second

func (p *pass) openPorts(ctx context.Context) {
	setAll(p, p.core.Ports, &p.state.Inventory.Ports,
		func(port hostspec.Port) string { return "the firewall rule " + port.Rule },
		func(what hostspec.Change, port hostspec.Port, open bool) bool {
			return p.change(what, func() error {
				if open {
					return p.sys.OpenPort(ctx, port)
				}
				return p.sys.ClosePort(ctx, port)
			})
		})
}

func (p *pass) excludeFromDefender(ctx context.Context) {
	setAll(p, p.core.DefenderExclusions, &p.state.Inventory.Exclusions,
		func(executable string) string { return "the Defender exclusion of " + executable },
		func(what hostspec.Change, executable string, excluded bool) bool {
			return p.attempt(what, func() error {
				ctx, cancel := context.WithTimeout(ctx, defenderTimeout)
				defer cancel()
				return p.sys.SetDefenderExclusion(ctx, executable, excluded)
			})
		})
}

// setAll converges settings that are too slow to query, so the inventory stands for the host.
func setAll[T comparable](p *pass, wanted []T, recorded *[]T, name func(T) string, set func(hostspec.Change, T, bool) bool) {
	if !p.thorough {
		return
	}
	for _, item := range slices.Clone(*recorded) {
		if !slices.Contains(wanted, item) && set(hostspec.RemoveSetting.Of(name(item)), item, false) && !p.dry {
			*recorded, p.unsaved = slices.DeleteFunc(*recorded, func(other T) bool { return other == item }), true
		}
	}
	for _, item := range wanted {
		if !slices.Contains(*recorded, item) && set(hostspec.AddSetting.Of(name(item)), item, true) && !p.dry {
			*recorded, p.unsaved = append(*recorded, item), true
		}
	}
}
