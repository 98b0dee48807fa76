package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/winch-operator/winch/internal/hostspec"
)

// retryInterval is long because a call that hangs holds up all other repairs until its deadline.
const retryInterval = time.Hour

// setback is the failure of a change that the node can do without.
type setback struct {
	Change hostspec.Change `json:"change"`
	At     time.Time       `json:"at"`
	Cause  string          `json:"cause"`
}

// attempt is change for what stops no work. A failure becomes a warning, and is no longer a change to make.
func (p *pass) attempt(what hostspec.Change, act func() error) bool {
	setbacks := p.state.Boot.Setbacks
	if slices.ContainsFunc(setbacks, func(s setback) bool {
		return s.Change == what && (p.dry || p.facts.Now.Sub(s.At) < retryInterval)
	}) {
		return false
	}
	if p.dry {
		return p.change(what, act)
	}
	err := act()
	if errors.Is(err, context.Canceled) {
		return p.check(err)
	}
	setbacks = slices.DeleteFunc(setbacks, func(s setback) bool { return s.Change.Subject == what.Subject })
	if err != nil {
		p.log.Error(err, "going on without a change", "change", what.String())
		setbacks = append(setbacks, setback{what, p.facts.Now, hostspec.Text(err.Error())})
	}
	p.state.Boot.Setbacks, p.unsaved = setbacks, true
	return err == nil && p.change(what, func() error { return nil })
}

func (c *command) warnings() (warnings []string) {
	for _, s := range c.state.Boot.Setbacks {
		warnings = append(warnings, hostspec.Text(fmt.Sprintf("could not %s, and went on without that: %s", s.Change, s.Cause)))
	}
	core, f := c.core(), c.facts
	if core != nil && f.Build != hostspec.Build2022 && !f.DeviceLessNICDisabled && slices.Contains(f.StaticAddresses, c.nodeIP(core)) {
		warnings = append(warnings, `the node's address is static, which this version of Windows may lose as the pod network is made: `+
			`set the DWORD DeviceLessNicDisabled to 1 under HKLM\SYSTEM\CurrentControlSet\Services\hns\State`)
	}
	return warnings
}
