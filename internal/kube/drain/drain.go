// Package drain moves pods off a node.
package drain

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// BlockedError names a pod whose eviction was refused.
type BlockedError struct {
	Pod client.ObjectKey
	// Cause is the API server's, which names any disruption budget.
	Cause    string
	ByBudget bool
}

func (e *BlockedError) Error() string {
	return fmt.Sprintf("pod %s cannot be evicted: %s", e.Pod, e.Cause)
}

// Node evicts every pod that can move, each with its own grace period, and returns once those are gone. A pod that
// arrives meanwhile ignores the cordon, and would come back as often as it was evicted.
// A node that is down cannot finish its pods, so there an accepted eviction is enough.
func Node(ctx context.Context, c client.WithWatch, name string, down bool) error {
	onNode := client.MatchingFields{"spec.nodeName": name}
	pods := &corev1.PodList{}
	if err := c.List(ctx, pods, onNode); err != nil {
		return err
	}
	leaving := slices.DeleteFunc(pods.Items, stays)
	if err := evict(ctx, c, leaving); err != nil || down {
		return err
	}
	for len(leaving) > 0 {
		since := &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: pods.ResourceVersion}}
		changes, err := c.Watch(ctx, &corev1.PodList{}, onNode, since)
		if err != nil {
			return err
		}
		<-changes.ResultChan()
		changes.Stop()
		pods = &corev1.PodList{}
		if err := c.List(ctx, pods, onNode); err != nil {
			return err
		}
		leaving = slices.DeleteFunc(leaving, func(evicted corev1.Pod) bool {
			return !slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return pod.UID == evicted.UID && !stays(pod) })
		})
	}
	return nil
}

// stays reports whether a drain leaves a pod alone: it has finished, or it would come straight back.
func stays(pod corev1.Pod) bool {
	_, static := pod.Annotations[corev1.MirrorPodAnnotationKey]
	owner := metav1.GetControllerOf(&pod)
	return static || owner != nil && owner.Kind == "DaemonSet" ||
		pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// evict tries every pod, so that one refusal keeps no other in place, and reports the first refusal.
func evict(ctx context.Context, c client.Client, pods []corev1.Pod) error {
	var blocked error
	for i := range pods {
		pod := &pods[i]
		if pod.DeletionTimestamp != nil {
			continue
		}
		eviction := &policyv1.Eviction{DeleteOptions: &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID))}}
		err := c.SubResource("eviction").Create(ctx, pod, eviction)
		if err == nil || apierrors.IsNotFound(err) || blocked != nil {
			continue
		}
		cause, byBudget := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause)
		if !byBudget {
			cause.Message = err.Error()
		}
		blocked = &BlockedError{Pod: client.ObjectKeyFromObject(pod), Cause: cause.Message, ByBudget: byBudget}
	}
	return blocked
}
