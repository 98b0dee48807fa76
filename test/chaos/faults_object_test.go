//go:build linux

package chaos

import (
	"context"
	"fmt"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/test/sandbox"
)

// done is the mend of a fault that is one call, and nil if that failed.
func done(err error) func() {
	if err != nil {
		return nil
	}
	return selfMending
}

// holdsBack lets a host lose both its record and its Node only now and then, since little can be judged of it after that.
func (b blow) holdsBack(otherLost *atomic.Bool) bool { return otherLost.Load() && b.pick%5 != 0 }

func deleteNode(c *campaign, b blow) func() {
	// Most cues come from hosts that join or leave, and a node with pods has more to lose.
	dull := b.pick%3 != 0 && (!b.host.served.Load() || !b.host.wanted())
	if dull || b.host.terminating() || b.host.spared.Load() || b.holdsBack(&b.host.recordLost) || c.Client.Delete(c.ctx, b.host.node()) != nil {
		return nil
	}
	b.host.unproved.Store(true)
	b.host.lose(&b.host.nodeLost)
	return selfMending
}

// failHealthCheck deletes a Machine, as a health check does that has not been told to leave out those in their turn.
func failHealthCheck(c *campaign, b blow) func() {
	m := b.host
	if !m.isMachine() || c.pinned.Load() || !m.identityStruck.CompareAndSwap(false, true) {
		return nil
	}
	m.leaving.Store(true)
	c.delete(m.record())
	return selfMending
}

func blockEvictions(c *campaign, b blow) func() {
	return c.after(b.hold, c.pinPods(fmt.Sprint("brief-", b.pick)))
}

// bindPod is a scheduler that has not seen the cordon yet.
func bindPod(c *campaign, b blow) func() { return done(c.Client.Create(c.ctx, podOn(b.host))) }

// uncordon is an administrator who finds a node cordoned and does not know why. A pod lands there at once.
func uncordon(c *campaign, b blow) func() {
	if !b.host.served.Load() || !b.host.takenOut.Load() || c.tryPatch(c.ctx, b.host.node(), `{"spec":{"unschedulable":null}}`) != nil {
		return nil
	}
	return bindPod(c, b)
}

func unlabelRecord(c *campaign, b blow) func() {
	if !b.host.listed() {
		return nil
	}
	return done(c.tryPatch(c.ctx, b.host.record(), `{"metadata":{"labels":{%q:null}}}`, sandbox.Prefix+"record"))
}

// loseRecord spares a host that is leaving: its record is the only order to clean it.
func loseRecord(c *campaign, b blow) func() {
	m := b.host
	if m.leaving.Load() || b.holdsBack(&m.nodeLost) || !m.identityStruck.CompareAndSwap(false, true) {
		return nil
	}
	m.lose(&m.recordLost)
	if m.Machine == "" && b.pick%4 != 0 {
		return done(c.Client.Delete(c.ctx, m.record()))
	}
	if m.rebootAsked.Load() {
		// The request outlives the memory of having met it.
		m.rebootsOwed.Add(1)
	}
	return done(c.annotate(c.ctx, m.record(), "memory", `{"format":1,"uid":`))
}

func editState(c *campaign, b blow) func() {
	object := choose(b.pick, b.host.record(), client.Object(b.host.node()), b.host.record())
	key := "state"
	if _, isNode := object.(*corev1.Node); !isNode {
		key = choose(b.pick/3, "state", "state", "state-reason", "state-message", "state-since")
	}
	return done(c.annotate(c.ctx, object, key, choose(b.pick/15, "Ready", "Deleting", "Provisioning", "Rebooting", "Paused", "", "žluťoučký\n")))
}

func spoilInput(c *campaign, b blow) func() {
	if !c.inputs.TryLock() {
		return nil
	}
	mend := choose(b.pick, spoilers...).spoil(c)
	return c.after(b.hold, func() {
		defer c.inputs.Unlock()
		mend()
	})
}

func spoilRollout(c *campaign, b blow) func() {
	spoilOwnObject(c, b.pick)
	return selfMending
}

func deleteManagedSecret(c *campaign, b blow) func() {
	return done(c.Client.Delete(c.ctx, choose(b.pick, userData(), secret(sandbox.Namespace, "winch-webhook-ca"))))
}

// deleteKeyring does so only while a leader holds the other copy of the old keys, in its memory. That it has read
// them shows in its repair of the user data.
func deleteKeyring(c *campaign, _ blow) func() {
	return c.onLeader(func(*sandbox.Operator) func() {
		return func() {
			for _, doomed := range []*corev1.Secret{userData(), keyring()} {
				c.insist("the deletion of "+doomed.Name, func(ctx context.Context) error { return c.Client.Delete(ctx, doomed) })
				c.insist("the repair of "+doomed.Name, func(ctx context.Context) error { return c.get(ctx, doomed) })
			}
		}
	})
}
