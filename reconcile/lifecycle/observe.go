package lifecycle

import (
	"cmp"
	"strings"
	"time"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/statemachine"
)

// How long an answer is trusted while a host waits for its Node, and while it serves and waits for a slot.
const (
	answerLife        = 10 * time.Second
	servingAnswerLife = 5 * time.Minute
)

// observe boils the host down to what the state machine decides on.
func (h *host) observe() statemachine.Observation {
	s := h.session
	note := cmp.Or(h.note, h.target.Note)
	o := statemachine.Observation{
		Fate: h.fate, Hold: h.hold.Reason, Note: note.Reason,
		Claimed:         h.record.Node != "",
		Joined:          h.joined(),
		Outdated:        h.record.Applied != h.want(),
		CheckDue:        h.record.State == statemachine.Ready && h.due(s.checkAt),
		HostKeyAccepted: h.hostKeyAccepted(),
		RebootRequested: h.rebootRequested(),
		Maintenance:     record.SwitchedOn(h.object, names.Maintenance),
		Slot:            h.record.Slot,
		Link: statemachine.Link{
			Connected: s.link != nil, OldKey: h.oldKey(), Busy: s.op != nil,
			Failure: s.failure.Reason, BackingOff: !h.due(s.failure.retryAt),
		},
		Report: h.report(),
		Node:   h.observeNode(),
	}
	var slot reason.Cause
	if o.WantsDisruption() && !o.Slot && (o.Joined || o.Node.Exists) {
		slot = h.fleet.SlotWait(h.key)
		o.SlotWait = slot.Reason
	}
	h.causes = []reason.Cause{h.hold, s.failure.Cause, note, slot}
	return o
}

func (h *host) rebootRequested() bool {
	onNode := h.node != nil && record.SwitchedOn(h.node, names.RebootRequired)
	return h.joined() && (onNode || record.SwitchedOn(h.object, names.RebootRequired))
}

func (h *host) hostKeyAccepted() bool {
	trusted := strings.TrimSpace(h.object.GetAnnotations()[names.TrustHostKey])
	return h.session.failure.offered != nil && trusted == h.record.OfferedHostKey
}

func (h *host) report() *statemachine.Report {
	answer := h.session.answer
	if answer == nil {
		return nil
	}
	life := answerLife
	if record.NodeReady(h.node) {
		life = servingAnswerLife
	}
	report := &statemachine.Report{
		Aged:         answer.Problem == nil && h.due(answer.at.Add(life)),
		NewBoot:      answer.Identity.BootID != h.record.BootID,
		Stalled:      answer.Problem != nil && answer.Problem.Kind == hostspec.ServiceFailed,
		BlobsMissing: len(answer.MissingBlobs) > 0,
		Live:         len(answer.Live) > 0,
		Disruptive:   len(answer.Disruptive) > 0,
		RebootNeeded: answer.RebootNeeded,
		Cleaned:      answer.Removed,
	}
	switch {
	case answer.NeedsCertificate, answer.WaitingAt == hostspec.CertificateGate:
		report.Awaits = reason.WaitingForCertificate
	case answer.WaitingAt == hostspec.PodNetworkGate:
		report.Awaits = reason.WaitingForPodNetwork
	}
	return report
}
