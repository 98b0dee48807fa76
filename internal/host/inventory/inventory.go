// Package inventory gives a read-only view of all hosts and of the rollout, for the plugin and the metrics.
package inventory

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/names"
)

// Inventory is every host, sorted by name, and what holds for all of them.
type Inventory struct {
	Fleet record.Fleet
	Hosts []Host
	// Nodes are all the Windows Nodes. They may be a cache's own, so only read them.
	Nodes []*corev1.Node
}

// WindowsNodes selects the Nodes that an inventory holds.
var WindowsNodes = client.MatchingLabels{corev1.LabelOSStable: string(corev1.Windows)}

// Read takes the inventory.
func Read(ctx context.Context, reader client.Reader, namespace string) (Inventory, error) {
	// Nodes come first: the operator drops a request from a Node only once the record shows it.
	var nodes corev1.NodeList
	if err := reader.List(ctx, &nodes, WindowsNodes, client.UnsafeDisableDeepCopy); err != nil {
		return Inventory{}, fmt.Errorf("listing Nodes: %w", err)
	}
	objects, err := record.Objects(ctx, reader, namespace)
	if err != nil {
		return Inventory{}, fmt.Errorf("listing hosts: %w", err)
	}
	var fleet corev1.ConfigMap
	if err := reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: names.FleetConfigMap}, &fleet); client.IgnoreNotFound(err) != nil {
		return Inventory{}, fmt.Errorf("reading ConfigMap %s: %w", names.FleetConfigMap, err)
	}

	inventory := Inventory{Fleet: record.ReadFleet(&fleet)}
	for _, object := range objects {
		inventory.Hosts = append(inventory.Hosts, hostOf(object))
	}
	slices.SortFunc(inventory.Hosts, func(a, b Host) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Object.GetName(), b.Object.GetName()))
	})
	for i := range nodes.Items {
		inventory.Nodes = append(inventory.Nodes, &nodes.Items[i])
	}
	inventory.linkNodes()
	return inventory, nil
}

// Filter gives the hosts that match.
func (i Inventory) Filter(match func(Host) bool) []Host {
	var hosts []Host
	for _, host := range i.Hosts {
		if match(host) {
			hosts = append(hosts, host)
		}
	}
	return hosts
}
