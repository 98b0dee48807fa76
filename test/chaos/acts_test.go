//go:build linux

package chaos

import (
	"github.com/winch-operator/winch/test/sandbox"
)

// act is what happens to the fleet in a round, besides the faults. It begins on a settled fleet, sets the round's
// traps when it is ready for them, and leaves a fleet that can settle again.
type act struct {
	name string
	// work is about how many cues it brings, as a percentage of cuesPerRound.
	work int
	play func(*campaign, round)
}

var acts = []act{
	{"churn", 100, churn},
	{"bad-plugin", 70, badPlugin},
	{"bad-kubelet", 70, badKubelet},
	{"bad-setting", 35, badSetting},
	{"bad-agent", 25, badAgent},
	{"patching", 70, patching},
	{"bad-update", 70, badUpdate},
	{"pool-change", 50, poolChange},
	{"bad-step", 35, badStep},
	{"mistakes", 40, mistakes},
	{"budget-held", 55, budgetHeld},
	{"garbled-inputs", 90, garbledInputs},
	{"respelling", 60, respelling},
	{"address-reused", 45, addressReused},
}

// churn asks for much at once: joins, removals, a restart, an upgrade and two key rotations.
func churn(c *campaign, r round) {
	next := c.unlisted()
	doomed := choose(r.picks[0], c.fleet((*member).isMachine)...)
	doomed.leaving.Store(true)
	choose(r.picks[1], c.fleet((*member).listed)...).leaving.Store(true)
	rebooted := choose(r.picks[2], c.fleet((*member).wanted)...)
	rebooted.rebootAsked.Store(true)
	rebooted.rebootsOwed.Add(1)
	next.leaving.Store(false)

	c.traps.set(r.traps)
	c.delete(doomed.record())
	c.switchOn(rebooted.record(), "reboot-required")
	c.rotateKey()
	c.upgradeOne(choose(r.picks[3], "kubelet.exe", "containerd.exe", "kube-proxy.exe", "hybrid-overlay-node.exe"))
	c.pause(2 * r.delay)
	c.rotateKey()
}

// upgradeOne deploys a good release in which one program is new.
func (c *campaign) upgradeOne(program string) {
	c.trial.Store(&trial{what: "the new " + program, sees: c.seesNew(program)})
	c.upgrade(sandbox.Upgrade{Change: []string{program}})
}

// twoOf picks two neighbours.
func twoOf(pick int, among []*member) []*member {
	return []*member{choose(pick, among...), choose(pick%len(among)+1, among...)}
}
