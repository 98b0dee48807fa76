package controllers

import (
	"context"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// collectMachines deletes the Machines of a MachineSet that is gone, even if another has taken its name.
func (c *controllers) collectMachines(ctx context.Context, key client.ObjectKey) error {
	var list machinev1beta1.MachineList
	if err := c.List(ctx, &list, client.InNamespace(key.Namespace), client.MatchingFields{byOwner: key.Name}, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	var garbage []*machinev1beta1.Machine
	// What the cache suspects is confirmed past it.
	for _, from := range []client.Reader{c.Client, c.live} {
		var set machinev1beta1.MachineSet
		if err := from.Get(ctx, key, &set); client.IgnoreNotFound(err) != nil {
			return err
		}
		garbage = nil
		for i := range list.Items {
			if machine := &list.Items[i]; machine.DeletionTimestamp == nil && !metav1.IsControlledBy(machine, &set) {
				garbage = append(garbage, machine)
			}
		}
		if len(garbage) == 0 {
			return nil
		}
	}
	for _, machine := range garbage {
		// A Machine that was orphaned a moment ago has a newer version.
		err := c.Delete(ctx, machine, client.Preconditions{ResourceVersion: &machine.ResourceVersion})
		if client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
			return err
		}
	}
	return nil
}

// finalizeMachineSet serves deletions with --cascade=orphan and --cascade=foreground.
func (c *controllers) finalizeMachineSet(ctx context.Context, set *machinev1beta1.MachineSet, machines []*machinev1beta1.Machine) error {
	if controllerutil.ContainsFinalizer(set, metav1.FinalizerOrphanDependents) {
		for _, cached := range machines {
			machine := cached.DeepCopy()
			if err := c.edit(ctx, machine, func() { machine.OwnerReferences = nil }); err != nil {
				return err
			}
		}
	}
	return c.edit(ctx, set, func() {
		controllerutil.RemoveFinalizer(set, metav1.FinalizerOrphanDependents)
		controllerutil.RemoveFinalizer(set, metav1.FinalizerDeleteDependents)
	})
}

// setupPodCollector finishes deleted pods that no simulated kubelet will: those on a Linux Node, or on one that is gone.
func (c *controllers) setupPodCollector() error {
	podsOfNode := func(ctx context.Context, node client.Object) []reconcile.Request {
		return c.requestsFor(ctx, &corev1.PodList{}, client.MatchingFields{byNodeName: node.GetName()})
	}
	return ctrl.NewControllerManagedBy(c.mgr).For(&corev1.Pod{}).
		Watches(&corev1.Node{}, handler.EnqueueRequestsFromMapFunc(podsOfNode)).
		Complete(each(c, func(ctx context.Context, pod *corev1.Pod) (reconcile.Result, error) {
			if pod.DeletionTimestamp == nil {
				return done, nil
			}
			var node corev1.Node
			if err := c.Get(ctx, client.ObjectKey{Name: pod.Spec.NodeName}, &node); client.IgnoreNotFound(err) != nil || isWindows(&node) {
				return done, err
			}
			return done, c.Delete(ctx, pod, client.GracePeriodSeconds(0), client.Preconditions{UID: &pod.UID})
		}))
}
