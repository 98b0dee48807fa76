// Package drain moves pods off a node.
package drain

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/names"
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

// WaitingError names an evicted pod that has yet to end.
type WaitingError struct {
	Pod client.ObjectKey
	// Overdue says that its grace period is over.
	Overdue    bool
	Finalizers []string
}

func (e *WaitingError) Error() string { return fmt.Sprintf("pod %s has not ended", e.Pod) }

// ErrNotEmpty says that a pod has come since the node was drained.
var ErrNotEmpty = errors.New("the node runs a pod")

const (
	// patience is how long one call waits for pods to end.
	patience = 5 * time.Second
	// killTime is how long after its grace period a kubelet may take to end a pod.
	killTime = 5 * time.Second
)

// Drain is one emptying of one node, over as many calls as it takes. No two may run at once.
type Drain struct {
	client client.WithWatch
	node   string
	// first holds the pods that were there at the start. cameBack has the time at which each controller last had a
	// later pod evicted.
	first    sets.Set[types.UID]
	cameBack map[types.UID]time.Time
}

// New begins a drain. The client must not be a cache's.
func New(c client.WithWatch, node string) *Drain {
	return &Drain{client: c, node: node, cameBack: map[types.UID]time.Time{}}
}

// Run evicts every pod that can move, each with its own grace period, and returns nil once none is left. Pods that
// were bound after the cordon are evicted too. A node that is down cannot finish its pods, so there an accepted
// eviction is enough.
func (d *Drain) Run(ctx context.Context, down bool) error {
	timeUp := time.After(patience)
	for {
		pods, version, err := d.remaining(ctx, down)
		if err != nil || len(pods) == 0 {
			return err
		}
		if err := d.evict(ctx, pods); err != nil {
			return err
		}
		if down {
			continue
		}

		changes, err := d.client.Watch(ctx, &corev1.PodList{}, onNode(d.node), &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: version}})
		if err != nil {
			return err
		}
		select {
		case <-changes.ResultChan():
			changes.Stop()
		case <-timeUp:
			changes.Stop()
			return waitingFor(pods)
		}
	}
}

// Check returns ErrNotEmpty if Run would have anything to do.
func (d *Drain) Check(ctx context.Context, down bool) error {
	pods, _, err := d.remaining(ctx, down)
	if len(pods) > 0 {
		return ErrNotEmpty
	}
	return err
}

// Count gives the number of pods that a drain would have to move.
func Count(ctx context.Context, reader client.Reader, node string) (int, error) {
	var pods corev1.PodList
	err := reader.List(ctx, &pods, onNode(node))
	return len(slices.DeleteFunc(pods.Items, stays)), err
}

// DeleteCutOff deletes the pods that lost their network when a Node was deleted, now that another has its name.
// They no longer serve, so no disruption budget is asked.
func DeleteCutOff(ctx context.Context, c client.Client, node *corev1.Node) error {
	var pods corev1.PodList
	if err := c.List(ctx, &pods, onNode(node.Name)); err != nil {
		return err
	}
	for _, pod := range pods.Items {
		if pod.Spec.HostNetwork || finished(pod) || pod.DeletionTimestamp != nil || pod.CreationTimestamp.After(node.CreationTimestamp.Time) {
			continue
		}
		if err := c.Delete(ctx, &pod, client.Preconditions{UID: &pod.UID}); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

func onNode(name string) client.ListOption { return client.MatchingFields{"spec.nodeName": name} }

func (d *Drain) remaining(ctx context.Context, down bool) (pods []corev1.Pod, version string, err error) {
	var list corev1.PodList
	if err := d.client.List(ctx, &list, onNode(d.node)); err != nil {
		return nil, "", err
	}
	if d.first == nil {
		d.first = sets.New[types.UID]()
		for _, pod := range list.Items {
			d.first.Insert(pod.UID)
		}
	}
	return slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool {
		return stays(pod) || d.ignoresCordon(pod) || down && pod.DeletionTimestamp != nil
	}), list.ResourceVersion, nil
}

// ignoresCordon reports whether a pod replaces one that had itself come after the cordon. Its controller would send
// it back as often as it was evicted.
func (d *Drain) ignoresCordon(pod corev1.Pod) bool {
	owner := metav1.GetControllerOf(&pod)
	if owner == nil || d.first.Has(pod.UID) || pod.DeletionTimestamp != nil {
		return false
	}
	since, cameBack := d.cameBack[owner.UID]
	return cameBack && !pod.CreationTimestamp.Time.Before(since)
}

func waitingFor(pods []corev1.Pod) *WaitingError {
	overdue := func(pod corev1.Pod) bool {
		return pod.DeletionTimestamp != nil && time.Since(pod.DeletionTimestamp.Time) > killTime
	}
	pod := pods[max(slices.IndexFunc(pods, overdue), 0)]
	return &WaitingError{Pod: client.ObjectKeyFromObject(&pod), Overdue: overdue(pod), Finalizers: pod.Finalizers}
}

func finished(pod corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// stays reports whether a drain leaves a pod alone: it has finished, is a probe, or would come straight back.
func stays(pod corev1.Pod) bool {
	_, static := pod.Annotations[corev1.MirrorPodAnnotationKey]
	owner := metav1.GetControllerOf(&pod)
	return static || owner != nil && owner.Kind == "DaemonSet" || finished(pod) || pod.Labels[names.ProbeLabel]+pod.Labels[names.PullLabel] != ""
}

// evict tries every pod, so that one refusal keeps no other in place, and reports the first refusal.
func (d *Drain) evict(ctx context.Context, pods []corev1.Pod) error {
	var blocked error
	for i := range pods {
		pod := &pods[i]
		if pod.DeletionTimestamp != nil {
			continue
		}
		eviction := &policyv1.Eviction{DeleteOptions: &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID))}}
		now := time.Now().Truncate(time.Second)
		err := d.client.SubResource("eviction").Create(ctx, pod, eviction)
		if owner := metav1.GetControllerOf(pod); err == nil && owner != nil && !d.first.Has(pod.UID) {
			d.cameBack[owner.UID] = now
		}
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
