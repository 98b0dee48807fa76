package doctor

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/winch-operator/winch/internal/host/inventory"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/internal/spec/forecast"
)

func (c *checker) pools(ctx context.Context) error {
	sets, err := c.listMachineSets(ctx)
	if err != nil || c.inventoryErr != nil {
		return cmp.Or(err, c.inventoryErr)
	}
	cluster, err := forecast.Of(ctx, c.Client, c.namespace, c.Inventory, sets)
	if meta.IsNoMatchError(err) {
		c.report(Fail, "The cluster has no kind WindowsPool, without which the operator does not start.", "Apply Winch's manifests again.")
		return nil
	} else if err != nil {
		return err
	}
	for _, problem := range cluster.Problems() {
		c.reportCause(Fail, problem, "Do as that says; `oc winch plan` shows what will follow.", reason.PoolMissing, reason.PoolInvalid, reason.SetupScriptMissing)
	}
	var all []checked
	rules := cluster.Rules(ctx, c.Client)
	for _, name := range slices.Sorted(maps.Keys(cluster.Objects)) {
		all = append(all, checked{"windowspool", cluster.Objects[name], rules.Check(cluster.Objects[name])})
	}
	for i := range sets {
		if inventory.ManagedSet(&sets[i]) {
			all = append(all, checked{"machinesets.machine.openshift.io", &sets[i], cluster.Objects.CheckSet(&sets[i])})
		}
	}
	c.reportFindings(all...)
	c.pass("%d checked", len(cluster.Objects))
	return nil
}
