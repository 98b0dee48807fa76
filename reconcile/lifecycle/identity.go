package lifecycle

import (
	"context"
	"fmt"
	"slices"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/statemachine"
)

// machineAnnotation is Machine API's mark on a Node that it has linked to a Machine.
const machineAnnotation = "machine.openshift.io/machine"

// claiming is the action to which a refused node name is put down.
const claiming statemachine.Action = "claim"

// owns reports whether the cluster says that a Node is this host's.
func (h *host) owns(node *corev1.Node) bool {
	if !record.WindowsNode(node) {
		return false
	}
	if machine, ok := h.object.(*machinev1beta1.Machine); ok {
		// Not by address: the cloud may have given this Machine that of one whose Node lingers.
		return machine.Status.NodeRef != nil && machine.Status.NodeRef.Name == node.Name ||
			node.Spec.ProviderID != "" && node.Spec.ProviderID == ptr.Deref(machine.Spec.ProviderID, "")
	}
	return h.atOurAddress(node) && (node.Labels[names.BYOHLabel] == "true" || node.Annotations[machineAnnotation] == "")
}

func (h *host) atOurAddress(node *corev1.Node) bool {
	return slices.Contains(record.InternalIPs(node.Status.Addresses), h.address.Addr())
}

// claim takes the node name that the agent reports. A host is only believed about a name that is no other's.
func (h *host) claim(ctx context.Context, identity hostspec.Identity) (conflict string, err error) {
	name := identity.NodeName
	if name == "" {
		return "", nil
	}
	var node corev1.Node
	err = h.client.Get(ctx, client.ObjectKey{Name: name}, &node)
	exists := err == nil
	if !exists && !apierrors.IsNotFound(err) {
		return "", err
	}
	switch {
	case exists && !record.WindowsNode(&node):
		return fmt.Sprintf("The host would register as %s, which is a Node that does not run Windows. Rename the host.", name), nil
	case name == h.record.Node:
	case h.node != nil:
		return fmt.Sprintf("The host is the Node %s but would now register as %s. Give it its old name back, or drain and delete "+
			"the old Node.", h.node.Name, name), nil
	case exists && !h.owns(&node) && !h.atOurAddress(&node):
		return fmt.Sprintf("The host would register as %s, which is a Node at another address. Rename the host, or delete "+
			"that Node if it is left over.", name), nil
	default:
		if owner := h.fleet.ClaimNode(h.key, name); owner != h.key {
			return fmt.Sprintf("The host would register as %s, which is the node name of %s. If they are one host, list it "+
				"once; otherwise rename it.", name, owner), nil
		}
		if exists {
			h.node = &node
		}
	}
	h.record.Node, h.record.Names, h.record.Addresses = name, identity.Names, identity.Addresses
	return "", nil
}
