package doctor

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/cli/words"
	"github.com/winch-operator/winch/internal/host/inventory"
	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/names"
)

// clusterAPI looks for Windows Machines that have no twin in Machine API, and that Winch therefore never sees.
func (c *checker) clusterAPI(ctx context.Context) error {
	mapping, err := c.RESTMapper().RESTMapping(record.ClusterAPIMachine)
	if meta.IsNoMatchError(err) {
		c.pass("The cluster has no Cluster API")
		return nil
	}
	if err != nil {
		return err
	}
	if c.inventoryErr != nil {
		return c.inventoryErr
	}
	var machines unstructured.UnstructuredList
	machines.SetGroupVersionKind(mapping.GroupVersionKind)
	if err := c.List(ctx, &machines); err != nil {
		return err
	}
	managed := inventory.Names(c.Hosts)
	var unseen []string
	for _, machine := range machines.Items {
		userData, _, _ := unstructured.NestedString(machine.Object, "spec", "bootstrap", "dataSecretName")
		labels := machine.GetLabels()
		windows := userData == names.UserDataSecret || labels[names.OSIDLabel] == names.Windows
		mirrored := machine.GetNamespace() == names.ClusterAPINamespace && slices.Contains(managed, machine.GetName())
		if windows && !mirrored && labels[names.IgnoreLabel] != "true" {
			unseen = append(unseen, client.ObjectKeyFromObject(&machine).String())
		}
	}
	if len(unseen) > 0 {
		c.report(Warn, "Winch does not manage Machines that exist only in Cluster API: "+words.Some(unseen),
			"Make their MachineSet in "+names.MachineAPINamespace+" with `oc winch machineset`, or list their addresses in "+names.InstanceList+".")
	}
	c.pass("No Windows Machine exists only in Cluster API")
	return nil
}
