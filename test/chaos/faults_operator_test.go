//go:build linux

package chaos

import (
	"context"
	"errors"
	"strings"
	"syscall"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/test/sandbox"
)

// onLeader makes a fault that has the replicas to itself, from its strike until all of them run again.
func (c *campaign) onLeader(strike func(leader *sandbox.Operator) (mend func())) func() {
	if !c.operators.TryLock() {
		return nil
	}
	var mend func()
	if leader := c.proxy.leader.Load(); leader != nil && leader.Running() {
		mend = strike(leader)
	}
	if mend == nil {
		c.operators.Unlock()
		return nil
	}
	return func() {
		defer c.operators.Unlock()
		mend()
		c.revive()
	}
}

// revive starts the replicas that have exited, as a kubelet would.
func (c *campaign) revive() {
	for _, replica := range c.Replicas() {
		if !replica.Running() {
			c.proxy.leader.CompareAndSwap(replica, nil)
			c.insist("a replica to start", replica.Start)
		}
	}
}

// killLeader frees the dead leader's lease at once. The faults that lose a lease let it run out.
func killLeader(c *campaign, b blow) func() {
	return c.onLeader(func(leader *sandbox.Operator) func() {
		if b.write != nil && b.pick%2 == 0 {
			b.write.forward()
			b.write.send = func() {}
		}
		leader.Kill()
		return func() {
			lease := &coordinationv1.Lease{ObjectMeta: named(sandbox.Namespace, "winch")}
			c.insist("the lease to be freed", func(ctx context.Context) error {
				return c.Client.Patch(ctx, lease, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"holderIdentity":""}}`)))
			})
		}
	})
}

func cutOffLease(c *campaign, _ blow) func() {
	return c.onLeader(func(leader *sandbox.Operator) func() {
		c.proxy.leaseCut.Store(true)
		return func() {
			c.awaitExit(leader)
			c.proxy.leaseCut.Store(false)
		}
	})
}

// freezeLeader thaws the leader once its rival is at work, as a stalled node does.
func freezeLeader(c *campaign, b blow) func() {
	return c.onLeader(func(leader *sandbox.Operator) func() {
		if syscall.Kill(leader.PID(), syscall.SIGSTOP) != nil {
			return nil
		}
		return func() {
			c.until("the other replica to take the lease", func() bool { return c.proxy.leader.Load() != leader })
			c.pause(b.hold)
			_ = syscall.Kill(leader.PID(), syscall.SIGCONT)
			c.awaitExit(leader)
		}
	})
}

func (c *campaign) awaitExit(leader *sandbox.Operator) {
	c.until("the replica that lost the lease to exit", func() bool { return !leader.Running() })
}

// longOutage outlasts the lease.
const longOutage = 20 * time.Second

// killReplicas also judges P8: with no operator, the plugin must not pass the records off as current.
func killReplicas(c *campaign, _ blow) func() {
	return c.onLeader(func(*sandbox.Operator) func() {
		for _, replica := range c.Replicas() {
			replica.Kill()
		}
		return c.after(longOutage, func() {
			if status := c.winch("status"); !strings.Contains(status, "out of date") && c.ctx.Err() == nil {
				c.violate("P8: no operator runs, and the plugin says:\n%s", status)
			}
		})
	})
}

// stopAPIServer restarts it at once, or after a long outage.
func stopAPIServer(c *campaign, b blow) func() {
	return c.onLeader(func(*sandbox.Operator) func() {
		c.ControlPlane.KillAPIServer()
		return c.after(choose(b.pick, 0, longOutage), func() { c.insist("the API server to start", c.ControlPlane.StartAPIServer) })
	})
}

func conflict(_ *campaign, b blow) func() {
	b.write.send = func() {
		b.write.refuse(apierrors.NewConflict(schema.GroupResource{}, "", errors.New("the object has been modified")))
	}
	return selfMending
}

func dropWrite(c *campaign, b blow) func() {
	b.write.send = func() { c.timeOut(b) }
	return selfMending
}

func dropAnswer(c *campaign, b blow) func() {
	b.write.send = func() {
		b.write.forward()
		c.timeOut(b)
	}
	return selfMending
}

func (c *campaign) timeOut(b blow) {
	c.pause(min(b.hold, 500*time.Millisecond))
	b.write.refuse(apierrors.NewTimeoutError("request did not complete within the allotted time", 0))
}

// holdWatches leaves the operator with a stale cache, which lacks even its own writes.
func holdWatches(c *campaign, b blow) func() {
	if !c.proxy.watches.TryLock() {
		return nil
	}
	return c.after(b.hold, c.proxy.watches.Unlock)
}

// after gives a mend that lets the fault last first.
func (c *campaign) after(hold time.Duration, mend func()) func() {
	return func() {
		c.pause(hold)
		mend()
	}
}
