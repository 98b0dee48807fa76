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
		p.repair(hostspec.TrustRoots.Of(fmt.Sprint(len(absent))), func() error {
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
		p.change(hostspec.DistrustRoots.Of(fmt.Sprint(len(stray))), func() error {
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
