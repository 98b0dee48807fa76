package lifecycle

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/kube/drain"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/statemachine"
)

const noScaleDown = "cluster-autoscaler.kubernetes.io/scale-down-disabled"

// syncNode makes the Node mirror the record, and closes or opens it as a step asks.
func (p *pass) syncNode(ctx context.Context, o *statemachine.Observation, step statemachine.Step) error {
	d, closing := p.record.Disruption, step.Action.Closes()
	aboutToClose := d.Phase == statemachine.Granted && d.Slot && !o.Node.Cordoned && !o.Paused
	opening := step.Event == statemachine.Converged
	if p.node == nil || o.Frozen || aboutToClose && !closing {
		return nil
	}
	if !o.Joined && !opening && !p.reachedOrWake(p.node.CreationTimestamp.Add(settleTime)) {
		// A new Node that is opened within moments needs only that one write.
		return nil
	}
	node := editable(p.node)
	p.mirrorRecord(node)
	p.source.MarkNode(node, opening && o.Node.Tainted && (!o.Joined || p.record.Marks.Node == ""))
	if err := p.repairNode(ctx, node); err != nil {
		return err
	}
	p.markPool(node)
	if step.Event == statemachine.Restarted {
		delete(node.Annotations, names.RebootRequired)
	}
	if opening {
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, record.IsStartupTaint)
	}
	switch {
	case closing && !node.Spec.Unschedulable:
		node.Spec.Unschedulable, node.Annotations[names.OwnCordon] = true, ""
	case !d.Closed() && record.SwitchedOn(node, names.OwnCordon) && p.record.State != statemachine.Deleting:
		if err := p.uncordon(ctx, node); err != nil {
			return err
		}
	}
	if err := p.writeNode(ctx, node); err != nil {
		return err
	}
	// The keys that have just left the Node leave the record in this pass's write, and need none of their own.
	p.claimMarks()
	if p.bearsMarks() {
		p.noteMarks()
	}
	return nil
}

// noteMarks keeps what people have put on the Node, for the day that it is deleted.
func (p *pass) noteMarks() {
	if p.joined() && p.record.State != statemachine.Deleting {
		p.record.Marks = marksOf(p.node).Without(p.record.Membership)
	}
}

// bearsMarks reports whether the Node is open or has got its marks back, so that people may remove one there. It goes by
// the UID: a write that was meant for a deleted Node, which the cache still showed, answers with its blank successor.
func (p *pass) bearsMarks() bool {
	last := p.record.Marks.Node
	return !record.Tainted(p.node) || last != "" && (p.node.UID == last || p.node.UID == p.repaired)
}

func (p *pass) mirrorRecord(node *corev1.Node) {
	annotate := func(key, value string) {
		if value != "" {
			metav1.SetMetaDataAnnotation(&node.ObjectMeta, key, value)
		}
	}
	annotate(names.State, string(p.record.State))
	annotate(names.PubKeyHash, p.record.Applied.Key)
	if key, err := unpin(p.record.HostKey); err == nil {
		annotate(names.HostKey, p.record.HostKey)
		annotate(names.HostKeyType, key.Type())
	}
	if p.record.State == statemachine.Ready {
		annotate(names.Version, p.record.Applied.Version)
	}
	switch slot := p.record.Disruption.Slot; {
	case slot && node.Annotations[noScaleDown] != "true":
		node.Annotations[noScaleDown], node.Annotations[names.OwnNoScaleDown] = "true", ""
	case !slot && record.SwitchedOn(node, names.OwnNoScaleDown):
		delete(node.Annotations, noScaleDown)
		delete(node.Annotations, names.OwnNoScaleDown)
	}
}

// repairNode is for a Node that replaces a deleted one. The pod network went with the old Node, so its pods must be
// replaced, and what people had put on it comes back.
func (p *pass) repairNode(ctx context.Context, node *corev1.Node) error {
	last := p.record.Marks.Node
	if p.stored.Applied.Route == "" || last == node.UID || last == "" && !record.Tainted(node) {
		return nil
	}
	restoreMarks(node, p.record.Marks)
	if p.repaired == node.UID {
		return nil
	}
	err := drain.DeleteCutOff(ctx, p.Live, node)
	if err == nil {
		p.repaired = node.UID
	}
	return err
}

// uncordon lifts Winch's own cordon. Machine API relies on that cordon once it is deleting the Machine, and does not
// set its own. The cache may not show the deletion yet, so the API server is asked.
func (p *pass) uncordon(ctx context.Context, node *corev1.Node) error {
	latest := p.object.DeepCopyObject().(client.Object)
	if err := p.Live.Get(ctx, client.ObjectKeyFromObject(latest), latest); err != nil {
		return err
	}
	if latest.GetDeletionTimestamp() == nil {
		node.Spec.Unschedulable = false
		delete(node.Annotations, names.OwnCordon)
	}
	return nil
}

// taintNode keeps pods off the old Node of a rebuilt host: a kubelet taints only a Node that it creates.
func (p *pass) taintNode(ctx context.Context) error {
	if p.node == nil || record.Tainted(p.node) {
		return nil
	}
	node := editable(p.node)
	node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: names.StartupTaint, Effect: corev1.TaintEffectNoSchedule})
	return p.writeNode(ctx, node)
}

// editable copies only what Winch may change of a Node: its labels, annotations, taints and cordon. Most passes change nothing.
func editable(node *corev1.Node) *corev1.Node {
	copied := *node
	copied.Labels, copied.Annotations, copied.Spec.Taints = maps.Clone(node.Labels), maps.Clone(node.Annotations), slices.Clone(node.Spec.Taints)
	return &copied
}

func (p *pass) writeNode(ctx context.Context, node *corev1.Node) error {
	var options []client.MergeFromOption
	if node.Spec.Unschedulable != p.node.Spec.Unschedulable || !slices.Equal(node.Spec.Taints, p.node.Spec.Taints) {
		// The taints are replaced as a whole, and a cordon may be someone else's.
		options = append(options, client.MergeFromWithOptimisticLock{})
	} else if maps.Equal(node.Labels, p.node.Labels) && maps.Equal(node.Annotations, p.node.Annotations) {
		return nil
	}
	// The answer is decoded into the Node that is sent, so that must share nothing.
	node = node.DeepCopy()
	if err := p.Client.Patch(ctx, node, client.MergeFromWithOptions(p.node, options...)); err != nil {
		return err
	}
	p.node, p.nodeVersion = node, node.ResourceVersion
	return nil
}
