package simnode

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

const sandboxRetry = time.Second

// stuckPod is a pod whose sandbox has failed, and the Event that says so.
type stuckPod struct {
	tried time.Time
	event *corev1.Event
}

// syncPods finishes the pods that are being deleted and, given a runtime, starts those that the host does not run:
// new ones, and all after a boot. Like the real kubelet, it does not notice a pod that has lost its network.
func (k *kubelet) syncPods(ctx context.Context, runtime *containerd) error {
	bound, indexErr := k.node.cluster.pods.ByIndex(byNodeName, k.name)
	alive := map[types.UID]bool{}
	for _, object := range bound {
		pod := object.(*corev1.Pod)
		alive[pod.UID] = pod.DeletionTimestamp == nil && pod.Status.Phase != corev1.PodFailed && pod.Status.Phase != corev1.PodSucceeded
	}
	maps.DeleteFunc(k.stuck, func(uid types.UID, _ *stuckPod) bool { return !alive[uid] })
	addresses, err := k.process.KeepPods(func(uid string) bool { return alive[types.UID(uid)] })
	failures := []error{indexErr, err}
	handled := map[types.UID]string{}
	for _, object := range bound {
		pod := object.(*corev1.Pod)
		address, started := addresses[string(pod.UID)]
		var err error
		switch {
		case k.handled[pod.UID] == pod.ResourceVersion && (!started || pod.Status.Phase != corev1.PodPending):
		case ptr.Deref(pod.DeletionGracePeriodSeconds, 0) > 0:
			err = k.client.Load().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{
				GracePeriodSeconds: new(int64), Preconditions: metav1.NewUIDPreconditions(string(pod.UID)),
			})
		case !alive[pod.UID], started && pod.Status.Phase == corev1.PodRunning && pod.Status.PodIP == address.String() && !markedNotReady(pod):
			continue
		case started:
			err = k.runContainers(ctx, pod, address)
		case pod.Status.StartTime == nil && k.process.Host().Knobs().RefusePods:
			err = k.refuse(ctx, pod)
		case runtime == nil:
			continue
		default:
			if address, err = k.startSandbox(ctx, runtime, pod); !address.IsValid() {
				failures = append(failures, ignoreNotFound(err))
				continue
			}
			err = k.runContainers(ctx, pod, address)
		}
		if err = ignoreNotFound(err); err == nil {
			handled[pod.UID] = pod.ResourceVersion
		}
		failures = append(failures, err)
	}
	k.handled = handled
	return errors.Join(failures...)
}

// markedNotReady reports what the node controller does to the pods of a Node that it saw down. The kubelet undoes it.
func markedNotReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status != corev1.ConditionTrue
	})
}

func podName(pod *corev1.Pod) string { return pod.Namespace + "/" + pod.Name }

func (k *kubelet) refuse(ctx context.Context, pod *corev1.Pod) error {
	status := corev1.PodStatus{
		Phase: corev1.PodFailed, Reason: "OutOfpods", StartTime: new(metav1.Now()), QOSClass: pod.Status.QOSClass,
		Message: fmt.Sprintf("Pod was rejected: Node didn't have enough resource: pods, requested: 1, used: %[1]d, capacity: %[1]d", k.config.MaxPods),
	}
	err := k.reportPod(ctx, pod, status)
	if err == nil {
		k.process.FailPod(podName(pod), status.Message)
	}
	return err
}

// startSandbox gives no address while the sandbox fails. Its error is only ever the API server's.
func (k *kubelet) startSandbox(ctx context.Context, runtime *containerd, pod *corev1.Pod) (netip.Addr, error) {
	stuck := k.stuck[pod.UID]
	if stuck != nil && time.Since(stuck.tried) < sandboxRetry {
		return netip.Addr{}, nil
	}
	address, failure := runtime.runSandbox(string(pod.UID), podName(pod), k.clusterDNS)
	if failure == nil {
		delete(k.stuck, pod.UID)
		return address, nil
	}
	if stuck == nil {
		stuck = &stuckPod{}
		k.stuck[pod.UID] = stuck
		k.process.FailPod(podName(pod), failure.Error())
	}
	stuck.tried = time.Now()
	var err error
	if pod.Status.StartTime == nil {
		err = k.reportPod(ctx, pod, k.podStatus(pod, corev1.PodPending, corev1.ContainerState{
			Waiting: &corev1.ContainerStateWaiting{Reason: "ContainerCreating"},
		}))
	}
	return netip.Addr{}, errors.Join(err, k.warn(ctx, pod, stuck, "Failed to create pod sandbox: rpc error: code = Unknown desc = "+failure.Error()))
}

// warn counts a repeated message in one Event, as the kubelet's recorder does.
func (k *kubelet) warn(ctx context.Context, pod *corev1.Pod, stuck *stuckPod, message string) error {
	events, now := k.client.Load().Events(pod.Namespace), metav1.Now()
	var (
		event *corev1.Event
		err   error
	)
	if last := stuck.event; last != nil && last.Message == message {
		last.Count, last.LastTimestamp = last.Count+1, now
		event, err = events.Update(ctx, last, metav1.UpdateOptions{})
	} else {
		event, err = events.Create(ctx, &corev1.Event{
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("%s.%x", pod.Name, now.UnixNano())},
			InvolvedObject: corev1.ObjectReference{
				Kind: "Pod", APIVersion: "v1", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, ResourceVersion: pod.ResourceVersion,
			},
			Type: corev1.EventTypeWarning, Reason: "FailedCreatePodSandBox", Message: message,
			Count: 1, FirstTimestamp: now, LastTimestamp: now,
			Source:              corev1.EventSource{Component: "kubelet", Host: k.name},
			ReportingController: "kubelet", ReportingInstance: k.name,
		}, metav1.CreateOptions{})
	}
	if stuck.event = event; err != nil {
		stuck.event = nil
	}
	return err
}

func (k *kubelet) runContainers(ctx context.Context, pod *corev1.Pod, address netip.Addr) error {
	state, phase := k.startContainers(pod), corev1.PodRunning
	if state.Waiting != nil {
		phase = corev1.PodPending
		if shown := pod.Status.ContainerStatuses; len(shown) > 0 && shown[0].State.Waiting != nil && *shown[0].State.Waiting == *state.Waiting {
			return nil
		}
	}
	status := k.podStatus(pod, phase, state)
	status.PodIP, status.PodIPs = address.String(), []corev1.PodIP{{IP: address.String()}}
	return k.reportPod(ctx, pod, status)
}

func (k *kubelet) podStatus(pod *corev1.Pod, phase corev1.PodPhase, state corev1.ContainerState) corev1.PodStatus {
	now, running := metav1.Now(), state.Running != nil
	status := corev1.PodStatus{Phase: phase, StartTime: &now, HostIP: k.address.String(), QOSClass: pod.Status.QOSClass}
	for _, kind := range []corev1.PodConditionType{
		corev1.PodScheduled, corev1.PodInitialized, corev1.PodReadyToStartContainers, corev1.ContainersReady, corev1.PodReady,
	} {
		condition := corev1.PodCondition{Type: kind, Status: corev1.ConditionFalse, LastTransitionTime: now}
		if running || kind == corev1.PodScheduled || kind == corev1.PodInitialized {
			condition.Status = corev1.ConditionTrue
		}
		status.Conditions = append(status.Conditions, condition)
	}
	for _, container := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, corev1.ContainerStatus{
			Name: container.Name, Image: container.Image, Ready: running, Started: &running, State: state,
		})
	}
	return status
}

func (k *kubelet) reportPod(ctx context.Context, pod *corev1.Pod, status corev1.PodStatus) error {
	pod = pod.DeepCopy()
	pod.Status = status
	_, err := k.client.Load().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}
