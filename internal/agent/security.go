package agent

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/winch-operator/winch/internal/hostspec"
)

// trustRoots enters in the inventory only the roots that Windows lacked, and so never removes one of its own.
func (p *pass) trustRoots(context.Context) {
	wanted := p.live.TrustedRoots
	if !p.thorough || len(wanted)+len(p.state.Inventory.Roots) == 0 {
		return
	}
	present, err := p.sys.Roots()
	if !p.check(wrap("reading the root store", err)) {
		return
	}
	if absent := rootsNotIn(wanted, present); len(absent) > 0 {
		p.change(fmt.Sprintf("trust %d certificate authorities", len(absent)), func() error {
			err := p.update(func(s *state) {
				s.Inventory.Roots = append(s.Inventory.Roots, rootsNotIn(absent, s.Inventory.Roots)...)
			})
			if err != nil {
				return err
			}
			for _, root := range absent {
				err = cmp.Or(p.sys.AddRoot(root), err)
			}
			return err
		})
	}
	if stray := rootsNotIn(p.state.Inventory.Roots, wanted); len(stray) > 0 && !p.live.KeepRoots {
		p.change(fmt.Sprintf("stop trusting %d certificate authorities", len(stray)), func() error {
			for _, root := range stray {
				if err := ignoreAbsent(p.sys.RemoveRoot(root)); err != nil {
					return err
				}
			}
			p.state.Inventory.Roots, p.unsaved = rootsNotIn(p.state.Inventory.Roots, stray), true
			return nil
		})
	}
}

func rootsNotIn(roots, others [][]byte) [][]byte {
	return slices.DeleteFunc(slices.Clone(roots), func(root []byte) bool {
		return slices.ContainsFunc(others, func(other []byte) bool { return bytes.Equal(root, other) })
	})
}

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
		if !slices.Contains(wanted, item) && p.change("remove "+name(item), func() error { return set(item, false) }) && !p.dry {
			*recorded, p.unsaved = slices.DeleteFunc(*recorded, func(other T) bool { return other == item }), true
		}
	}
	for _, item := range wanted {
		if !slices.Contains(*recorded, item) && p.change("add "+name(item), func() error { return set(item, true) }) && !p.dry {
			*recorded, p.unsaved = append(*recorded, item), true
		}
	}
}
