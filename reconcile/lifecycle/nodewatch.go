package lifecycle

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/statemachine"
)

const (
	// registrationTime is how long a certified kubelet is given to register before it is restarted.
	registrationTime = 20 * time.Second
	// nodeGraceTime is ample for the cluster to notice a dead kubelet.
	nodeGraceTime = time.Minute
)

// nodeWatch is what a single look at the Node cannot tell.
type nodeWatch struct {
	// existed and wasReady are as of the last pass.
	existed, wasReady bool
	// rejoined says that the kubelet was told to register again, and has not yet.
	rejoined bool
	// rejoinAt is when to stop waiting for the kubelet to register by itself.
	rejoinAt time.Time
	// staleHeartbeat is on a Ready condition from before the kubelet was restarted. A Node stays Ready for most of a
	// minute after its kubelet dies, so that condition would pass a broken kubelet as upgraded.
	staleHeartbeat, staleUntil time.Time
}

// watchNode notes what has happened to the Node since the last pass, and reports whether it has gone down.
func (h *host) watchNode() (lost bool) {
	s, w := h.session, &h.session.node
	exists, ready := h.node != nil, record.NodeReady(h.node)
	lost = w.wasReady && !ready || w.existed && !exists
	if gained := !w.existed && exists || !w.wasReady && ready; gained && s.answer != nil {
		// Only a kubelet with a certificate does that, so no further request is its own.
		s.answer.NeedsCertificate = false
	}
	w.existed, w.wasReady = exists, ready

	if !w.staleHeartbeat.IsZero() && (!ready || !heartbeat(h.node).Equal(w.staleHeartbeat) || s.op == nil && h.due(w.staleUntil)) {
		w.staleHeartbeat = time.Time{}
	}

	switch {
	case exists:
		w.rejoined, w.rejoinAt = false, time.Time{}
	case !w.rejoinAt.IsZero() || !h.kubeletCertified():
	case h.joined() && !w.rejoined:
		// A kubelet registers once, as it starts, and this one has had its turn.
		w.rejoinAt = h.now
	default:
		w.rejoinAt = h.now.Add(registrationTime)
	}
	return lost
}

func (h *host) kubeletCertified() bool {
	answer := h.session.answer
	return answer != nil && answer.Installed && !answer.NeedsCertificate && !answer.RebootNeeded
}

func (h *host) observeNode() statemachine.Node {
	w := &h.session.node
	if h.node == nil {
		return statemachine.Node{RejoinDue: h.kubeletCertified() && !w.rejoinAt.IsZero() && h.due(w.rejoinAt)}
	}
	return statemachine.Node{
		Exists: true, Ready: record.NodeReady(h.node) && w.staleHeartbeat.IsZero(),
		Fenced:   slices.ContainsFunc(h.node.Spec.Taints, record.IsStartupTaint),
		Cordoned: h.node.Spec.Unschedulable, Drained: h.session.drained,
	}
}

func heartbeat(node *corev1.Node) time.Time {
	if node != nil {
		for _, condition := range node.Status.Conditions {
			if condition.Type == corev1.NodeReady {
				return condition.LastHeartbeatTime.Time
			}
		}
	}
	return time.Time{}
}
