package fleet

import (
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/statemachine"
)

// Entry gives a host's line in the ledger. Its Node is nil when it has none.
func Entry(object client.Object, stored record.Record, node *corev1.Node) Host {
	paused := record.SwitchedOn(object, names.Paused)
	maintenance := record.SwitchedOn(object, names.Maintenance)
	leaving := stored.State == statemachine.Deleting
	key, _ := record.KeyOf(object)
	return Host{
		Node:    stored.Node,
		Applied: stored.Applied,
		// Machine API drains the Machines that it deletes, under no budget of ours.
		Slot:    stored.Slot && (key.Listed || !leaving),
		Down:    stored.Joined(node) && !record.NodeReady(node),
		Paused:  paused,
		Leaving: leaving, Maintenance: maintenance,
	}
}
