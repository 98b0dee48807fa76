package webhooks

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winch-operator/winch/api/v1alpha1"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/rules/finding"
	"github.com/winch-operator/winch/internal/rules/pool"
	"github.com/winch-operator/winch/internal/spec/forecast"
)

func (v validator) pool(ctx context.Context, c change[v1alpha1.WindowsPool]) finding.List {
	cluster, err := forecast.Read(ctx, v.cache, v.namespace)
	if err == nil {
		// One `oc apply` may hold the pool that closes a circle, which the cache has yet to show.
		cluster.Objects, err = pool.List(ctx, v.live)
	}
	if err != nil {
		return append(finding.Introduced(pool.Check, c.stored, c.object), finding.Unchecked("spec", err))
	}
	return cluster.CheckPool(ctx, c.stored, c.object, v.live)
}

func (v validator) setupSecret(ctx context.Context, c change[corev1.Secret]) finding.List {
	if c.object.Namespace != v.namespace {
		return finding.List{pool.SecretElsewhere(c.object.Namespace, v.namespace)}
	}
	cluster, err := forecast.Read(ctx, v.cache, v.namespace)
	if err != nil {
		return append(finding.Introduced(pool.Secret, c.stored, c.object), finding.Unchecked("data", err))
	}
	return cluster.CheckSecret(ctx, c.stored, c.object)
}

// againstPools applies a rule that needs the pools. If it finds anything it asks again past the cache, since a pool
// is often applied just before the hosts that name it.
func (v validator) againstPools(ctx context.Context, field string, rule func(pool.Pools) finding.List) finding.List {
	if pools, err := pool.List(ctx, v.cache); err == nil && len(rule(pools)) == 0 {
		return nil
	}
	pools, err := pool.List(ctx, v.live)
	if err != nil {
		return finding.List{finding.Unchecked(field, err)}
	}
	return rule(pools)
}

// poolLabel judges a new value of the pool label on a Machine or a Node.
func (v validator) poolLabel(ctx context.Context, c change[metav1.PartialObjectMetadata]) finding.List {
	name := c.object.Labels[names.PoolLabel]
	switch {
	case name == "", c.stored != nil && c.stored.Labels[names.PoolLabel] == name:
		return nil
	case c.object.Kind == "Node":
		return finding.List{pool.LabelOnNode(pool.LabelField, name)}
	default:
		return v.againstPools(ctx, pool.LabelField, func(pools pool.Pools) finding.List { return pools.NamedByHost(pool.LabelField, name) })
	}
}
