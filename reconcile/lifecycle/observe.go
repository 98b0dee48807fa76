package lifecycle

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/record"
	"github.com/winch-operator/winch/reconcile/fleet"
	"github.com/winch-operator/winch/statemachine"
)

const (
	// registrationTime is how long a certified kubelet is given to register before it is restarted.
	registrationTime = 20 * time.Second
	// nodeGraceTime is ample for the cluster to notice a dead kubelet.
	nodeGraceTime = time.Minute
)

// observe boils the host down to what the state machine decides on.
func (h *host) observe() statemachine.Observation {
	s := h.session
	hold, note := h.holdRefusal(), cmp.Or(h.note, h.target.Note)
	o := statemachine.Observation{
		Fate: h.fate, Hold: hold.Reason, Note: note.Reason,
		Claimed:         h.record.Node != "",
		Joined:          h.joined(),
		Outdated:        h.record.Applied != h.want(),
		CheckDue:        h.record.State == statemachine.Ready && h.due(s.checkAt),
		HostKeyAccepted: h.hostKeyAccepted(),
		RebootRequested: h.joined() && (annotated(h.object, names.RebootRequired) || h.node != nil && annotated(h.node, names.RebootRequired)),
		Maintenance:     annotated(h.object, names.Maintenance),
		Slot:            h.record.Slot,
		Link: statemachine.Link{
			Connected: s.link != nil, OldKey: h.oldKey(), Busy: s.op != nil,
			Failure: s.failure.Reason, BackingOff: !h.due(s.failure.retryAt),
		},
		Report: h.report(),
		Node:   h.observeNode(),
	}
	var slot fleet.Refusal
	if o.WantsDisruption() && !o.Slot && (o.Joined || o.Node.Exists) {
		slot = h.fleet.SlotRefusal(h.key)
		o.SlotWait = slot.Reason
	}
	h.refusals = []fleet.Refusal{hold, s.failure.Refusal, note, slot}
	return o
}

// holdRefusal says why no work may be done on the host, if none may.
func (h *host) holdRefusal() fleet.Refusal {
	var paused, noPayload fleet.Refusal
	if annotated(h.object, names.Paused) {
		paused = fleet.Refusal{Reason: statemachine.Paused, Message: fmt.Sprintf("The host is paused. To go on, run `%s`.", h.annotate(names.Paused+"-"))}
	}
	if h.record.Applied.Spec == "" && h.fate == statemachine.Stays {
		noPayload = h.target.Note
	}
	if h.target.Hold.Reason == statemachine.UpstreamInstalled {
		return h.target.Hold
	}
	hold := cmp.Or(paused, h.hold, h.target.Hold, noPayload, h.addressRefusal())
	if hold != (fleet.Refusal{}) || annotated(h.object, names.Maintenance) {
		// Nobody may wait for a host that is not going to be spoken to.
		h.fleet.PassCanary(h.key)
		return hold
	}
	// A node that is down has nothing to lose by a new agent, and may need one to be repaired.
	agent := h.record.Applied.Agent
	if agent != "" && agent != h.target.Applied.Agent && h.fate == statemachine.Stays && record.NodeReady(h.node) &&
		!h.record.Slot && h.due(h.session.failure.retryAt) {
		return h.fleet.AgentRefusal(h.key)
	}
	return fleet.Refusal{}
}

func (h *host) hostKeyAccepted() bool {
	trusted := strings.TrimSpace(h.object.GetAnnotations()[names.TrustHostKey])
	return h.session.failure.offered != nil && trusted == h.record.OfferedHostKey
}

func (h *host) report() *statemachine.Report {
	status := h.session.status
	if status == nil {
		return nil
	}
	report := &statemachine.Report{
		NewBoot:      status.Identity.BootID != h.record.BootID,
		Stalled:      status.Problem != nil && status.Problem.Kind == hostspec.ServiceFailed,
		BlobsMissing: len(status.MissingBlobs) > 0,
		Live:         len(status.Live) > 0,
		Disruptive:   len(status.Disruptive) > 0,
		RebootNeeded: status.RebootNeeded,
		Cleaned:      status.Removed,
	}
	switch {
	case status.NeedsCertificate, status.WaitingAt == hostspec.CertificateGate:
		report.Awaits = statemachine.WaitingForCertificate
	case status.WaitingAt == hostspec.PodNetworkGate:
		report.Awaits = statemachine.WaitingForPodNetwork
	}
	return report
}

func (h *host) observeNode() statemachine.Node {
	s := h.session
	if h.node != nil {
		s.rejoined, s.rejoinAt = false, time.Time{}
		return statemachine.Node{
			Exists: true, Ready: h.freshlyReady(),
			Fenced:   slices.ContainsFunc(h.node.Spec.Taints, record.IsStartupTaint),
			Cordoned: h.node.Spec.Unschedulable, Drained: s.drained,
		}
	}
	// A kubelet registers once, as it starts. One that has had its turn needs another; one that has not, only time.
	certified := s.status != nil && s.status.Installed && !s.status.NeedsCertificate && !s.status.RebootNeeded
	switch {
	case !certified:
		return statemachine.Node{}
	case !s.rejoined && h.joined():
		return statemachine.Node{RejoinDue: true}
	case s.rejoinAt.IsZero():
		s.rejoinAt = time.Now().Add(registrationTime)
	}
	return statemachine.Node{RejoinDue: h.due(s.rejoinAt)}
}

// freshlyReady does not take the word of a kubelet that has since been restarted. A Node stays Ready for most of a
// minute after its kubelet dies, which would pass a broken one as upgraded.
func (h *host) freshlyReady() bool {
	s := h.session
	if !heartbeat(h.node).Equal(s.staleHeartbeat) || !record.NodeReady(h.node) || h.due(s.kubeletRestarted.Add(nodeGraceTime)) {
		s.staleHeartbeat = time.Time{}
	}
	return record.NodeReady(h.node) && s.staleHeartbeat.IsZero()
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
