package controllers

import (
	"context"
	"slices"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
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
		return c.editStatus(ctx, machine, func() {
			machine.Status.NodeRef = &corev1.ObjectReference{Kind: "Node", Name: node.Name, UID: node.UID}
			enterPhase(machine, machinev1beta1.PhaseRunning)
		})
	}
	return nil
}

// machineOf is the other direction of link. It gives nil for a Node that has no Machine.
func (c *controllers) machineOf(ctx context.Context, node *corev1.Node) (*machinev1beta1.Machine, error) {
	for _, link := range links(node) {
		var machines machinev1beta1.MachineList
		if err := c.List(ctx, &machines, client.MatchingFields{byLink: link}); err != nil {
			return nil, err
		}
		if len(machines.Items) == 1 {
			return &machines.Items[0], nil
		}
	}
	return nil, nil
}

// onLinked turns an event on a Node into requests for its Machines, or the other way round.
func (c *controllers) onLinked(kind client.ObjectList) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, object client.Object) (requests []reconcile.Request) {
		for _, link := range links(object) {
			list := kind.DeepCopyObject().(client.ObjectList)
			requests = append(requests, c.requestsFor(ctx, list, client.MatchingFields{byLink: link})...)
		}
		return requests
	})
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
