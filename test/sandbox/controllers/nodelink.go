package controllers

import (
	"context"
	"slices"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// link ties a Machine to the one Node with its provider ID or address. A reference is never cleared.
func (c *controllers) link(ctx context.Context, machine *machinev1beta1.Machine) error {
	for _, link := range links(machine) {
		var nodes corev1.NodeList
		if err := c.List(ctx, &nodes, client.MatchingFields{byLink: link}); err != nil {
			return err
		}
		if len(nodes.Items) != 1 {
			continue
		}
		node := &nodes.Items[0]
		err := c.editStatus(ctx, machine, func() {
			machine.Status.NodeRef = &corev1.ObjectReference{Kind: "Node", Name: node.Name, UID: node.UID}
			enterPhase(machine, machinev1beta1.PhaseRunning)
		})
		if err != nil {
			return err
		}
		return c.edit(ctx, node, func() { imposeOnNode(machine, node) })
	}
	return nil
}

func imposeOnNode(machine *machinev1beta1.Machine, node *corev1.Node) {
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, "machine.openshift.io/machine", machine.Namespace+"/"+machine.Name)
	for key, value := range machine.Spec.Annotations {
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, key, value)
	}
	for key, value := range machine.Spec.Labels {
		metav1.SetMetaDataLabel(&node.ObjectMeta, key, value)
	}
	for _, taint := range machine.Spec.Taints {
		setTaint(node, taint, true)
	}
}

func setTaint(node *corev1.Node, taint corev1.Taint, present bool) {
	same := func(other corev1.Taint) bool { return taint.MatchTaint(&other) }
	switch {
	case !present:
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, same)
	case !slices.ContainsFunc(node.Spec.Taints, same):
		node.Spec.Taints = append(node.Spec.Taints, taint)
	}
}
