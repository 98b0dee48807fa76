//go:build linux

package chaos

import (
	"errors"
	"fmt"

	"github.com/winch-operator/winch/internal/agent"
	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/simhost"
)

func seesInstall(_ *member, event simhost.Event) (has, tells bool) {
	return true, event.Kind == simhost.InstallStarted
}

// patching installs one of Windows' updates on every host.
func patching(c *campaign, r round) {
	c.trial.Store(&trial{what: "the update", sees: seesInstall})
	c.traps.set(r.traps)
	c.awaitPatched(c.offerUpdate(r))
}

// badUpdate fails to install wherever it is tried, until the administrator has mended the cause and resumed.
func badUpdate(c *campaign, r round) {
	failInstalls := func(code agent.UpdateCode) {
		for _, m := range c.fleet(anyMember) {
			m.Tune(func(k *simhost.Knobs) { k.InstallError = code })
		}
	}
	var before map[*member]int
	failInstalls(0x80070070)
	c.badChange(r, &trial{what: "an update that fails", sees: seesInstall, stays: true}, patchHalt, func() { before = c.offerUpdate(r) }, func() {
		c.trial.Store(nil)
		failInstalls(0)
		c.switchOn(fleetMap(), "resume")
	})
	c.awaitPatched(before)
}

// offerUpdate asks for a patch of every host, and says how many updates each had.
func (c *campaign) offerUpdate(r round) map[*member]int {
	before := map[*member]int{}
	for _, m := range c.fleet((*member).wanted) {
		before[m] = m.Show().UpdatesInstalled
		m.OfferUpdate(func(update *agent.Update) { update.ID = fmt.Sprintf("5ec00000-0000-4000-8000-%012d", r.picks[1]%1e12) })
	}
	for m := range before {
		c.switchOn(m.record(), "patch")
	}
	return before
}

// awaitPatched leaves out a host whose request or update went with its record or its disk.
func (c *campaign) awaitPatched(before map[*member]int) {
	c.eventually("every host to be patched", func() error {
		var problems []error
		for _, m := range c.fleet((*member).wanted) {
			record := m.record()
			c.find(record)
			_, asked := record.GetAnnotations()[sandbox.Prefix+"patch"]
			owed := m.served.Load() && !m.recordLost.Load() && m.Show().UpdatesInstalled == before[m]
			problems = append(problems, m.blame(unless(!asked && !owed, "the request is open: %t; the update is owed: %t", asked, owed)))
		}
		return errors.Join(problems...)
	})
}
