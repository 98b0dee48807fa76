package webhooks

import (
	"context"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"

	"github.com/winch-operator/winch/internal/host/inventory"
	"github.com/winch-operator/winch/internal/rules/finding"
	"github.com/winch-operator/winch/internal/rules/machineset"
	"github.com/winch-operator/winch/internal/rules/pool"
)

func (v validator) machineSet(ctx context.Context, c change[machinev1beta1.MachineSet]) finding.List {
	if c.stored != nil && c.stored.DeletionTimestamp != nil {
		return nil
	}
	cluster, err := machineset.ReadCluster(ctx, v.cache)
	if err != nil {
		return finding.List{finding.Unchecked("spec.template", err)}
	}
	findings := machineset.CheckChange(c.stored, c.object, cluster)
	if !inventory.ManagedSet(c.object) {
		return findings
	}
	return append(findings, v.againstPools(ctx, pool.LabelField, func(pools pool.Pools) finding.List { return pools.CheckSet(c.object) })...)
}
