//go:build linux

package chaos

import (
	"context"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/winch-operator/winch/test/simhost"
)

// rot is what a damaged file holds.
const rot = "\x00rot\x00"

func cutSSH(_ *campaign, b blow) func() {
	if b.host.Show().OpenConnections == 0 {
		return nil
	}
	b.host.CutSSH()
	return selfMending
}

func hangSSH(_ *campaign, b blow) func() {
	if b.host.Show().OpenConnections == 0 {
		return nil
	}
	b.host.HangSSH()
	return selfMending
}

func slowSSH(c *campaign, b blow) func() {
	b.host.Tune(func(k *simhost.Knobs) { k.BitsPerSecond, k.RoundTrip = simhost.SlowLink, 200*time.Millisecond })
	return c.after(b.hold, func() { b.host.Tune(func(k *simhost.Knobs) { k.BitsPerSecond, k.RoundTrip = 0, 0 }) })
}

func killAgent(_ *campaign, b blow) func() {
	b.host.KillAgent()
	return selfMending
}

func cutPower(c *campaign, b blow) func() {
	if !b.host.Show().On {
		return nil
	}
	b.host.Off()
	return c.after(b.hold, func() { c.powerOn(b.host) })
}

func cutPowerForLong(c *campaign, b blow) func() {
	b.hold += verifyTimeout + longestHold
	return cutPower(c, b)
}

func (c *campaign) powerOn(m *member) {
	c.insist("a host to start", func(context.Context) error {
		if m.terminating() {
			return nil
		}
		return m.On()
	})
}

func fillDisk(c *campaign, b blow) func() {
	b.host.SetFreeBytes(0)
	return c.after(b.hold, func() { b.host.SetFreeBytes(100 << 30) })
}

// damageFile takes any file that Winch put on the host, but for the second copy of the agent's state.
// The credentials of the kubelet and the overlay are their own.
func damageFile(c *campaign, b blow) func() {
	paths := slices.DeleteFunc(b.host.Show().Files, func(path string) bool {
		ours := strings.HasPrefix(path, `C:\k\`) || strings.HasPrefix(path, b.host.Home())
		return !ours || path == `C:\k\kubeconfig` || strings.Contains(path, "ovnkube-client-") || path == `C:\k\winch\state-copy.json`
	})
	// Writing to a file that a removal has just taken would make it again.
	if len(paths) == 0 || b.host.leaving.Load() {
		return nil
	}
	path := choose(b.pick, paths...)
	if strings.HasSuffix(path, ".exe") || strings.Contains(path, `\blobs\`) {
		b.host.damaged.Store(true)
	}
	c.t.Logf("damaging %s on %s", path, b.host)
	return done(b.host.WriteFile(path, []byte(rot)))
}

func answerGarbage(c *campaign, b blow) func() { return c.babble(b, simhost.GarbageReply) }

func answerWithoutEnd(c *campaign, b blow) func() { return c.babble(b, simhost.EndlessReply) }

// babble lasts at least until the command that follows an upload, unless another fault gets in first.
func (c *campaign) babble(b blow, reply simhost.Reply) func() {
	b.host.Tune(func(k *simhost.Knobs) { k.Reply = reply })
	return c.after(longestHold/2+b.hold/2, func() { b.host.Tune(func(k *simhost.Knobs) { k.Reply = "" }) })
}

// reimage has the administrator trust the new host key, once the operator has met it. The host must have a pin.
func reimage(c *campaign, b blow) func() {
	m := b.host
	if !m.served.Load() || m.terminating() || !m.identityStruck.CompareAndSwap(false, true) {
		return nil
	}
	m.Off()
	m.served.Store(false)
	m.stranger.Store(new(time.Now()))
	m.rebootsOwed.Add(1)
	if err := m.Reimage(); err != nil {
		c.fail(err)
	}
	dials := m.Show().SSHConnections
	return func() {
		c.until("the operator to dial "+m.String(), func() bool { return m.Show().SSHConnections > dials })
		c.pause(longestHold/2 + b.hold/2)
		m.stranger.Store(nil)
		c.insist("a new host key to be trusted", func(ctx context.Context) error {
			return c.annotate(ctx, m.record(), "trust-host-key", ssh.FingerprintSHA256(m.HostKey()))
		})
	}
}
