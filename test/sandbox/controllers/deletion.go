package controllers

import (
	"context"
	"time"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const drainRetry = 250 * time.Millisecond

// deleteMachine keeps Machine API's order: hooks, drain, hooks, instance, Node, finalizer.
func (c *controllers) deleteMachine(ctx context.Context, machine *machinev1beta1.Machine) (reconcile.Result, error) {
	if !controllerutil.ContainsFinalizer(machine, machineFinalizer) {
		return done, nil
	}
	if err := c.setPhase(ctx, machine, machinev1beta1.PhaseDeleting); err != nil || c.cloudNeverAnswers(machine) {
		return done, err
	}
	node, hooks := machine.Status.NodeRef, machine.Spec.LifecycleHooks
	if node != nil && !metav1.HasAnnotation(machine.ObjectMeta, "machine.openshift.io/exclude-node-draining") {
		if len(hooks.PreDrain) > 0 {
			return done, nil
		}
		if empty, err := c.drain(ctx, node.Name); err != nil || !empty {
			return reconcile.Result{RequeueAfter: drainRetry}, err
		}
	}
	if len(hooks.PreTerminate) > 0 {
		return done, nil
	}
	c.Cloud.Terminate(machine.UID)
	if node != nil {
		if err := c.Delete(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name}}); client.IgnoreNotFound(err) != nil {
			return done, err
		}
	}
	return done, c.edit(ctx, machine, func() { controllerutil.RemoveFinalizer(machine, machineFinalizer) })
}

func (c *controllers) drain(ctx context.Context, name string) (empty bool, err error) {
	var node corev1.Node
	if err := c.Get(ctx, client.ObjectKey{Name: name}, &node); err != nil {
		return true, client.IgnoreNotFound(err)
	}
	if err := c.edit(ctx, &node, func() { node.Spec.Unschedulable = true }); err != nil {
		return false, err
	}
	var pods corev1.PodList
	if err := c.List(ctx, &pods, client.MatchingFields{byNodeName: name}); err != nil {
		return false, err
	}
	empty = true
	for _, pod := range pods.Items {
		owner := metav1.GetControllerOf(&pod)
		switch {
		case owner != nil && owner.Kind == "DaemonSet":
		case pod.DeletionTimestamp != nil:
			// Machine API stops waiting only for a silent node. One that reports NotReady must still finish its pods.
			empty = empty && unreachable(&node)
		default:
			empty = false
			err := c.SubResource("eviction").Create(ctx, &pod, &policyv1.Eviction{})
			if client.IgnoreNotFound(err) != nil && !apierrors.IsTooManyRequests(err) {
				return false, err
			}
		}
	}
	return empty, nil
}
