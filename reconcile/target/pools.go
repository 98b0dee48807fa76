package target

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"
	"sync/atomic"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/host/ledger"
	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/internal/spec/poolspec"
	"github.com/winch-operator/winch/internal/spec/render"
)

// Targets holds the target of each pool.
type Targets struct {
	current atomic.Pointer[fleet]
}

// For gives the target of the hosts that name a pool. It is nil until the cluster has been read.
func (t *Targets) For(name string) *Target {
	f := t.current.Load()
	if f == nil {
		return nil
	}
	pool := f.pools.For(name)
	if target := f.byPool[pool.Name]; target != nil {
		return target
	}
	return f.shared.of(pool)
}

// fleet is every target at one moment.
type fleet struct {
	// shared has all that is no pool's own.
	shared *Target
	pools  poolspec.Pools
	byPool map[string]*Target
}

func (f *fleet) equal(other *fleet) bool {
	return other != nil && f.shared.equal(other.shared) && reflect.DeepEqual(f.pools, other.pools) && maps.EqualFunc(f.byPool, other.byPool, (*Target).equal)
}

// of gives a pool's target, from the one that pools share.
func (t *Target) of(pool *poolspec.Pool) *Target {
	target := *t
	target.Pool, target.Note, target.NoJoin = *pool, cmp.Or(pool.Problem, t.Note), cmp.Or(pool.Problem, t.NoJoin)
	if pool.Problem == (reason.Cause{}) {
		target.Core = t.SharedCore.of(pool.Own)
	}
	return &target
}

// of gives a pool's core, from the one that pools share.
func (c *Core) of(own render.Pool) *Core {
	if c == nil {
		return nil
	}
	core := &Core{Spec: own.Core(c.Spec), Services: own.Fingerprints(c.Services)}
	core.Spec.Revision = ledger.Revision(c.Revision(), own.Digest())
	return core
}

func (c *controller) readPools(ctx context.Context) (poolspec.Pools, error) {
	sources, err := poolspec.Read(ctx, c.client, c.options.Namespace)
	if err != nil {
		return poolspec.Pools{}, err
	}
	declared := c.ledger.Status().DefaultDeclared
	if c.targets.current.Load() == nil {
		hosts, err := record.Objects(ctx, c.client, c.options.Namespace)
		if err != nil {
			return poolspec.Pools{}, err
		}
		declared = declared || slices.ContainsFunc(hosts, func(host client.Object) bool { return poolspec.DefaultDeclared(record.Read(host)) })
	}
	return sources.Resolve(declared), nil
}
