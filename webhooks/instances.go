package webhooks

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/rules/finding"
	"github.com/winch-operator/winch/internal/rules/guard"
	"github.com/winch-operator/winch/internal/rules/pool"
)

func (v validator) instances(ctx context.Context, c change[corev1.ConfigMap]) finding.List {
	if c.object.Namespace != v.namespace || c.object.Name != names.InstanceList {
		return nil
	}
	findings := guard.ListChange(c.stored, c.object, func() ([]client.Object, error) { return record.Objects(ctx, v.cache, v.namespace) })
	return append(findings, v.againstPools(ctx, "data", func(pools pool.Pools) finding.List { return pools.CheckList(c.object) })...)
}
