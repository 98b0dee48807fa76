package controllers

import (
	"context"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// LinuxPodNetwork is where the pods of Linux Nodes have their addresses.
var LinuxPodNetwork = netip.MustParsePrefix("10.128.0.0/16")

// setupLinuxPods reports as running the pods that the real scheduler puts on Linux Nodes, which have no kubelet.
// The operator's own are among them, and its Deployment would otherwise never be available.
func (c *controllers) setupLinuxPods() error {
	return ctrl.NewControllerManagedBy(c.mgr).For(&corev1.Pod{}).
		Complete(each(c, func(ctx context.Context, pod *corev1.Pod) (reconcile.Result, error) {
			if pod.Spec.NodeName == "" || pod.Status.Phase != corev1.PodPending {
				return done, nil
			}
			var node corev1.Node
			if err := c.Get(ctx, client.ObjectKey{Name: pod.Spec.NodeName}, &node); err != nil || isWindows(&node) {
				return done, err
			}
			return done, c.editStatus(ctx, pod, func() {
				pod.Status.Phase = corev1.PodRunning
				address := LinuxPodNetwork.Addr().As4()
				copy(address[2:], pod.UID)
				pod.Status.PodIP = netip.AddrFrom4(address).String()
				pod.Status.Conditions = append(pod.Status.Conditions,
					corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()})
			})
		}))
}
