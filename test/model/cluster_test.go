package model

import (
	"context"
	"maps"
	"slices"
	"strconv"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/statemachine"
)

var (
	errNotFound  = apierrors.NewNotFound(corev1.Resource("objects"), "")
	windowsLabel = map[string]string{corev1.LabelOSStable: "windows"}
)

// cluster is the API server as one operator sees it, through a cache that never lags. It shows the world as objects,
// and takes from each write what the world is about.
type cluster struct {
	// The rest of a client is never called.
	client.Client
	op *operator
	// encoded is the record that the next write stores.
	encoded record.Record
}

func (c *cluster) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	if _, isEvent := into.(*eventsv1.Event); isEvent {
		// Every Warning passes for sent.
		return nil
	}
	h := c.op.hostNamed(key.Name)
	if h == nil || h.gone {
		return errNotFound
	}
	switch into := into.(type) {
	case *machinev1beta1.Machine:
		*into = *h.object().(*machinev1beta1.Machine)
	case *corev1.ConfigMap:
		*into = *h.object().(*corev1.ConfigMap)
	case *corev1.Node:
		if !h.node.exists {
			return errNotFound
		}
		*into = *h.nodeObject()
	}
	return nil
}

// List finds nothing: no record is lost, no image is pulled, and a deleted Node takes its pods along.
func (*cluster) List(context.Context, client.ObjectList, ...client.ListOption) error { return nil }

// Patch is for Nodes.
func (c *cluster) Patch(_ context.Context, object client.Object, _ client.Patch, _ ...client.PatchOption) error {
	written, h := object.(*corev1.Node), c.op.hostNamed(object.GetName())
	return c.op.write(func() {
		n := h.node
		n.labels, n.annotations, n.cordoned = written.Labels, written.Annotations, written.Spec.Unschedulable
		_, n.byWinch = written.Annotations[names.OwnCordon]
		n.tainted = slices.ContainsFunc(written.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == names.StartupTaint })
		c.op.say(h, "  its Node: cordoned", n.cordoned, "tainted", n.tainted)
		c.op.oracle.patching(h, n)
		h.node = n
		c.op.changed(h)
	})
}

func (c *cluster) Delete(_ context.Context, object client.Object, _ ...client.DeleteOption) error {
	h := c.op.hostNamed(object.GetName())
	return c.op.write(func() {
		if _, isNode := object.(*corev1.Node); isNode {
			h.node = node{}
			c.op.changed(h)
		} else {
			c.op.remove(h)
		}
	})
}

func (c *cluster) Decode(object client.Object) record.Record {
	return c.op.hostNamed(object.GetName()).stored
}

// Encode keeps a record as it is, which is much quicker than JSON.
func (c *cluster) Encode(r record.Record, _ client.Object) error {
	c.encoded = r
	return nil
}

func (c *cluster) Write(_ context.Context, read, edited client.Object) (version string, err error) {
	h := c.op.hostNamed(read.GetName())
	if len(read.GetAnnotations()) == len(edited.GetAnnotations()) && gistOf(&h.stored) == gistOf(&c.encoded) {
		h.stored = c.encoded
		return read.GetResourceVersion(), nil
	}
	err = c.op.write(func() {
		_, patch := edited.GetAnnotations()[names.Patch]
		if h.patch && !patch {
			c.op.oracle.patched(h)
		}
		_, h.reboot = edited.GetAnnotations()[names.RebootRequired]
		h.stored, h.patch = c.encoded, patch
		if c.op.log != nil {
			c.op.say(h, "  its record:", h.stored.State, h.stored.Reason, h.stored.Disruption.Phase)
		}
		h.version++
		h.shownObject, h.due = nil, true
	})
	return strconv.Itoa(h.version), err
}

// gist is the part of a record whose change counts as a write. The rest is stored too, but wakes nobody.
type gist struct {
	statemachine.Progress
	record.Applied
	state      statemachine.State
	reason     reason.Reason
	node, boot string
	hold       hostspec.HoldKind
	holdUnsent bool
}

func gistOf(r *record.Record) gist {
	return gist{r.Progress, r.Applied, r.State, r.Reason, r.Node, r.BootID, r.Hold, r.HoldUnsent}
}

func (*cluster) Eventf(runtime.Object, runtime.Object, string, string, string, string, ...any) {}

// object gives the host's Machine or ConfigMap.
func (h *host) object() client.Object {
	if h.shownObject != nil {
		return h.shownObject
	}
	meta := metav1.ObjectMeta{Name: h.key.Name, ResourceVersion: strconv.Itoa(h.version), Annotations: map[string]string{}}
	for name, on := range map[string]bool{names.Paused: h.paused, names.Maintenance: h.maintenance, names.RebootRequired: h.reboot, names.Patch: h.patch} {
		if on {
			meta.Annotations[name] = ""
		}
	}
	if h.key.Listed {
		listed := record.Listed{Address: h.address.String(), Pool: h.pool.name, Standing: record.InList}
		if h.unlisted {
			listed.Standing = record.Unlisted
		}
		meta.Labels = map[string]string{names.RecordLabel: "true"}
		h.shownObject = &corev1.ConfigMap{ObjectMeta: meta, Data: listed.Data()}
		return h.shownObject
	}
	meta.Namespace = names.MachineAPINamespace
	if meta.Labels = map[string]string{names.OSIDLabel: names.Windows, names.PoolLabel: h.pool.name}; h.deleted {
		meta.DeletionTimestamp = &metav1.Time{}
	}
	h.shownObject = &machinev1beta1.Machine{ObjectMeta: meta, Status: machinev1beta1.MachineStatus{
		Phase: new(machinev1beta1.PhaseRunning), Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: h.address.String()}},
	}}
	return h.shownObject
}

// nodeObject is nil if the host has no Node.
func (h *host) nodeObject() *corev1.Node {
	n := h.node
	if h.shownNode != nil || !n.exists {
		return h.shownNode
	}
	h.shownNode = &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: h.key.Name, UID: n.uid, CreationTimestamp: metav1.NewTime(n.created), Labels: n.labels, Annotations: n.annotations},
		Spec:       corev1.NodeSpec{Unschedulable: n.cordoned},
	}
	if _, marked := n.annotations[names.OwnCordon]; marked && !n.byWinch {
		h.shownNode.Annotations = maps.Clone(n.annotations)
		delete(h.shownNode.Annotations, names.OwnCordon)
	}
	if n.tainted {
		h.shownNode.Spec.Taints = []corev1.Taint{{Key: names.StartupTaint}}
	}
	ready := corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionUnknown, LastHeartbeatTime: metav1.NewTime(n.heartbeat)}
	if n.ready {
		ready.Status = corev1.ConditionTrue
	}
	h.shownNode.Status.Conditions = []corev1.NodeCondition{ready}
	return h.shownNode
}
