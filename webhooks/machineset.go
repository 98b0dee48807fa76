package webhooks

import (
	"context"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"

	"github.com/winch-operator/winch/internal/rules/finding"
	"github.com/winch-operator/winch/internal/rules/machineset"
)

func (v validator) machineSet(ctx context.Context, c change[machinev1beta1.MachineSet]) finding.List {
	if c.stored != nil && c.stored.DeletionTimestamp != nil {
		return nil
	}
	cluster, err := machineset.ReadCluster(ctx, v.cache)
	if err != nil {
		return finding.List{finding.Unchecked("spec.template", err)}
	}
	return machineset.CheckChange(c.stored, c.object, cluster)
}
