package cli

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/internal/rules/pool"
	"github.com/winch-operator/winch/internal/spec/forecast"
)

// forgetPool accepts that a pool is gone, and says what that will do to its hosts.
func (a *app) forgetPool(ctx context.Context, c *connection, name string) error {
	operator, err := c.installedOperator(ctx)
	if err != nil {
		return err
	}
	cluster, err := forecast.Read(ctx, machinesOptional{c}, c.namespace)
	if err != nil {
		return err
	}
	missing := cluster.Pools().For(name).Problem.Reason == reason.PoolMissing
	needed := name == names.DefaultPool || slices.Contains(cluster.NamedPools(), name)
	for _, other := range cluster.Objects {
		needed = needed || slices.Contains(pool.After(&other.Spec), name)
	}
	switch {
	case cluster.Objects[name] != nil:
		return fmt.Errorf("the pool %s exists: delete it first, with `oc delete windowspool %[1]s`", name)
	case slices.Contains(cluster.Forgotten, name):
		say(a.Out, "%s: already forgotten, so there is nothing to do", name)
		return nil
	case !missing || !needed:
		return fmt.Errorf("no host misses a pool %q: `oc winch status` shows each host's pool", name)
	}
	var fleet corev1.ConfigMap
	if err := c.Get(ctx, c.own(names.FleetConfigMap), &fleet); err != nil {
		return err
	}
	cluster.Forgotten = append(record.ForgottenPools(&fleet), name)
	before := fleet.DeepCopy()
	record.SetForgottenPools(&fleet, cluster.Forgotten)
	if err := c.Patch(ctx, &fleet, client.MergeFrom(before)); err != nil {
		return err
	}
	say(a.Out, "%s: forgotten. Its hosts go on with the settings of the default pool", name)
	if drains := forecast.DrainsIn(cluster.Steps(nil, c.clock.now()), names.DefaultPool); drains.Nodes > 0 {
		say(a.ErrOut, "%s", drains.Describe(cluster.Fleet.Paused))
	}
	a.warnIfDown(operator)
	return nil
}
