package lifecycle

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/statemachine"
)

const (
	noScaleDown = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	// ownNoScaleDown says that the annotation above is Winch's to remove, and not an administrator's.
	ownNoScaleDown = names.Prefix + "scale-down-disabled-by-winch"
	// ownCordon says the same of the cordon. The record holds only the intent, which another's cordon may overtake.
	ownCordon = names.Prefix + "cordoned-by-winch"
)

// syncNode makes the Node mirror the record.
func (h *host) syncNode(ctx context.Context, event statemachine.Event) error {
	if h.node == nil || h.target.Hold.Reason == reason.UpstreamInstalled {
		return nil
	}
	node := h.node.DeepCopy()
	annotate := func(key, value string) { metav1.SetMetaDataAnnotation(&node.ObjectMeta, key, value) }
	annotate(names.State, string(h.record.State))
	if key, err := unpin(h.record.HostKey); err == nil {
		annotate(names.HostKey, h.record.HostKey)
		annotate(names.HostKeyType, key.Type())
	}
	if h.key.Listed {
		metav1.SetMetaDataLabel(&node.ObjectMeta, names.BYOHLabel, "true")
	}
	if h.record.Applied.Key != "" {
		annotate(names.PubKeyHash, h.record.Applied.Key)
	}
	if h.record.State == statemachine.Ready {
		annotate(names.Version, h.record.Applied.Version)
	}
	if h.record.Slot && node.Annotations[noScaleDown] != "true" {
		annotate(noScaleDown, "true")
		annotate(ownNoScaleDown, "")
	} else if !h.record.Slot && record.SwitchedOn(node, ownNoScaleDown) {
		delete(node.Annotations, noScaleDown)
		delete(node.Annotations, ownNoScaleDown)
	}
	switch {
	case event == statemachine.Restarted:
		delete(node.Annotations, names.RebootRequired)
	case event == statemachine.Converged:
		if err := h.open(ctx, node); err != nil {
			return err
		}
	case h.blank() && h.record.State == statemachine.Configuring:
		fence(node)
	}
	return h.writeNode(ctx, node)
}

// open lets pods onto a finished node.
func (h *host) open(ctx context.Context, node *corev1.Node) error {
	admit(node)
	if !h.stored.Cordoned || !record.SwitchedOn(node, ownCordon) {
		return nil
	}
	// Machine API relies on our cordon once it is deleting the Machine, which the cache may not show yet.
	latest := h.object.DeepCopyObject().(client.Object)
	if err := h.live.Get(ctx, client.ObjectKeyFromObject(latest), latest); err != nil {
		return err
	}
	if latest.GetDeletionTimestamp() == nil {
		node.Spec.Unschedulable = false
		delete(node.Annotations, ownCordon)
	}
	return nil
}

func admit(node *corev1.Node) {
	if _, ok := node.Labels[names.WorkerLabel]; !ok {
		metav1.SetMetaDataLabel(&node.ObjectMeta, names.WorkerLabel, "")
	}
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, record.IsStartupTaint)
}

func (h *host) unfence(ctx context.Context) error {
	node := h.node.DeepCopy()
	admit(node)
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, names.Version, h.record.Applied.Version)
	return h.writeNode(ctx, node)
}

// fence keeps pods off the old Node of a rebuilt host: a kubelet taints only a Node that it creates.
func fence(node *corev1.Node) {
	if !slices.ContainsFunc(node.Spec.Taints, record.IsStartupTaint) {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: names.StartupTaint, Effect: corev1.TaintEffectNoSchedule})
	}
}

func (h *host) cordon(ctx context.Context) error {
	node := h.node.DeepCopy()
	node.Spec.Unschedulable = true
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, ownCordon, "")
	return h.writeNode(ctx, node)
}

func (h *host) writeNode(ctx context.Context, node *corev1.Node) error {
	var options []client.MergeFromOption
	if !equality.Semantic.DeepEqual(node.Spec, h.node.Spec) {
		// The taints are replaced as a whole, and a cordon may be someone else's.
		options = append(options, client.MergeFromWithOptimisticLock{})
	} else if equality.Semantic.DeepEqual(node.ObjectMeta, h.node.ObjectMeta) {
		return nil
	}
	if err := h.client.Patch(ctx, node, client.MergeFromWithOptions(h.node, options...)); err != nil {
		return err
	}
	h.node, h.session.nodeVersion = node, node.ResourceVersion
	return nil
}
