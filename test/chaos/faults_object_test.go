//go:build linux

package chaos

import (
	"context"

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

func deleteNode(c *campaign, b blow) func() {
	if b.host.terminating() {
		return nil
	}
	return done(c.Client.Delete(c.ctx, b.host.node()))
}

// loseRecord spares a host that is leaving: its record is the only order to clean it.
func loseRecord(c *campaign, b blow) func() {
	m := b.host
	if m.leaving.Load() || !m.identityStruck.CompareAndSwap(false, true) {
		return nil
	}
	m.recordLost.Store(true)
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

// deleteInput takes away something that only the administrator can put back.
func deleteInput(c *campaign, b blow) func() {
	if !c.inputs.TryLock() {
		return nil
	}
	input := choose[client.Object](b.pick, secret(sandbox.Namespace, "cloud-private-key"), &corev1.ConfigMap{ObjectMeta: named(sandbox.Namespace, "windows-instances")})
	if c.Client.Delete(c.ctx, input) != nil {
		c.inputs.Unlock()
		return nil
	}
	return c.after(b.hold, func() {
		defer c.inputs.Unlock()
		c.writeInputs()
	})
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
