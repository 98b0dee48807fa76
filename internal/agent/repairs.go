package agent

import (
	"slices"
	"time"

	"github.com/winch-operator/winch/internal/hostspec"
)

const (
	keptRepairs = 8
	// repeatInterval keeps a repair that never lasts from crowding out the others.
	repeatInterval = time.Minute
)

// repair is a change that, when the service makes it by itself, means that the host had drifted.
func (p *pass) repair(what hostspec.Change, act func() error) bool {
	return p.changeOrRepair(true, what, act)
}

func (p *pass) changeOrRepair(drift bool, what hostspec.Change, act func() error) bool {
	made := p.change(what, act)
	if made && drift && p.repairing {
		p.recordRepair(hostspec.Repair{At: p.facts.Now.UTC(), Change: what.Kind.Of(hostspec.Text(what.Subject))})
	}
	return made
}

func (h *host) recordRepair(repair hostspec.Repair) {
	repairs := h.state.Repairs
	if slices.ContainsFunc(repairs, func(earlier hostspec.Repair) bool {
		return earlier.Change == repair.Change && repair.At.Sub(earlier.At).Abs() < repeatInterval
	}) {
		return
	}
	// The operator tells new repairs from those it has seen by their time.
	if last := len(repairs) - 1; last >= 0 && !repair.At.After(repairs[last].At) {
		repair.At = repairs[last].At.Add(time.Microsecond)
	}
	h.state.Repairs, h.unsaved = append(repairs[max(len(repairs)+1-keptRepairs, 0):], repair), true
}
