package controllers

import (
	"context"
	"errors"
	"slices"
	"strings"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Indexes keep each event's work the same whatever the size of the fleet.
const (
	// byLink holds the provider ID and the internal addresses, of Machines and of Nodes.
	byLink = "link"
	// byNodeName holds the names that a Machine's Node may have, a pod's Node, or the Node of a pending request.
	byNodeName = "nodeName"
	byOwner    = "owner"
	// anyNode is the further value of byNodeName that all pending requests have.
	anyNode = "*"
)

func (c *controllers) setupIndexes(ctx context.Context) error {
	index := c.mgr.GetFieldIndexer().IndexField
	return errors.Join(
		index(ctx, &machinev1beta1.Machine{}, byLink, links),
		index(ctx, &corev1.Node{}, byLink, links),
		index(ctx, &machinev1beta1.Machine{}, byNodeName, nodeNames),
		index(ctx, &machinev1beta1.Machine{}, byOwner, func(machine client.Object) []string {
			if owner := metav1.GetControllerOf(machine); owner != nil && owner.Kind == "MachineSet" {
				return []string{owner.Name}
			}
			return nil
		}),
		index(ctx, &corev1.Pod{}, byNodeName, func(pod client.Object) []string {
			return []string{pod.(*corev1.Pod).Spec.NodeName}
		}),
		index(ctx, &certificatesv1.CertificateSigningRequest{}, byNodeName, func(object client.Object) []string {
			csr := object.(*certificatesv1.CertificateSigningRequest)
			if request, ok := parseNodeRequest(csr); ok && len(csr.Status.Conditions) == 0 {
				return []string{request.node, anyNode}
			}
			return nil
		}),
	)
}

// links gives the provider ID first, as that is the better match.
func links(object client.Object) []string {
	var providerID string
	var addresses []corev1.NodeAddress
	switch object := object.(type) {
	case *corev1.Node:
		providerID, addresses = object.Spec.ProviderID, object.Status.Addresses
	case *machinev1beta1.Machine:
		providerID, addresses = ptr.Deref(object.Spec.ProviderID, ""), object.Status.Addresses
	}
	internal := addressesOf(addresses, corev1.NodeInternalIP)
	if providerID == "" {
		return internal
	}
	return append([]string{providerID}, internal...)
}

func nodeNames(object client.Object) []string {
	machine := object.(*machinev1beta1.Machine)
	names := addressesOf(machine.Status.Addresses, corev1.NodeInternalDNS)
	if machine.Status.NodeRef != nil {
		names = append(names, machine.Status.NodeRef.Name)
	}
	return names
}

// addressesOf gives names in lower case and without a final dot.
func addressesOf(addresses []corev1.NodeAddress, kinds ...corev1.NodeAddressType) []string {
	var found []string
	for _, address := range addresses {
		if slices.Contains(kinds, address.Type) {
			found = append(found, strings.ToLower(strings.TrimSuffix(address.Address, ".")))
		}
	}
	return found
}
