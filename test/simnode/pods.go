package simnode

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

// syncPods finishes the pods that are being deleted and, given a runtime, runs those that are pending.
func (k *kubelet) syncPods(ctx context.Context, runtime *containerd) error {
	bound, err := k.node.cluster.pods.ByIndex(byNodeName, k.name)
	failures := []error{err}
	handled := map[types.UID]string{}
	for _, object := range bound {
		pod := object.(*corev1.Pod)
		var err error
		switch {
		case k.handled[pod.UID] == pod.ResourceVersion:
		case ptr.Deref(pod.DeletionGracePeriodSeconds, 0) > 0:
			err = k.client.Load().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{
				GracePeriodSeconds: new(int64), Preconditions: metav1.NewUIDPreconditions(string(pod.UID)),
			})
		case pod.DeletionTimestamp == nil && pod.Status.Phase == corev1.PodPending && runtime != nil:
			err = k.runPod(ctx, runtime, pod.DeepCopy())
		default:
			continue
		}
		if err = ignoreNotFound(err); err == nil {
			handled[pod.UID] = pod.ResourceVersion
		}
		failures = append(failures, err)
	}
	k.handled = handled
	return errors.Join(failures...)
}

func (k *kubelet) runPod(ctx context.Context, runtime *containerd, pod *corev1.Pod) error {
	if err := runtime.startContainer(); err != nil {
		return err
	}
	now := metav1.Now()
	status := &pod.Status
	status.Phase, status.StartTime, status.Conditions, status.ContainerStatuses = corev1.PodRunning, &now, nil, nil
	for _, met := range []corev1.PodConditionType{corev1.PodScheduled, corev1.PodInitialized, corev1.ContainersReady, corev1.PodReady} {
		status.Conditions = append(status.Conditions, corev1.PodCondition{Type: met, Status: corev1.ConditionTrue, LastTransitionTime: now})
	}
	for _, container := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, corev1.ContainerStatus{
			Name: container.Name, Image: container.Image, Ready: true,
			State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}},
		})
	}
	_, err := k.client.Load().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}
