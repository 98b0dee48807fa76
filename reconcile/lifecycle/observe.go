package lifecycle

import (
	"cmp"
	"strings"
	"time"

	"github.com/winch-operator/winch/internal/host/ledger"
	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/statemachine"
)

// reportLife is how long a report is fresh enough to drain a node on, or to go on waiting for a Node on.
const reportLife = 10 * time.Second

// observe boils the host down to what the state machine decides on. It also enters the host in the ledger, whose
// answer is part of that.
func (p *pass) observe() *statemachine.Observation {
	p.followHold()
	p.followRestartPolicy()
	p.session.Ask(p.subject())
	barred, note, failure := p.barred(), p.note(), p.session.Failure()
	o := &statemachine.Observation{
		Progress: p.record.Progress, Now: p.now, Fate: p.fate(),
		Claimed: p.record.Node != "", Joined: p.joined(), Target: p.core().Revision(),
		CheckDue: p.record.State == statemachine.Ready && p.reachedOrWake(p.checkAt),

		Frozen: p.target.Upstream != (reason.Cause{}), Paused: p.paused(), Maintenance: p.switchedOn(names.Maintenance),
		RebootRequested: p.rebootRequested(), HostKeyAccepted: p.hostKeyAccepted(), HoldUnsent: p.record.HoldUnsent,
		Note: note.Reason, OwnDeadline: p.hasOwnDeadline(),
		Link: statemachine.Link{
			Barred: barred != (reason.Cause{}), Connected: p.session.Connected(), OldKey: p.oldKey(), Doing: p.session.Doing(),
			Failing: failure.Cause != (reason.Cause{}) && !failure.Answered, BackingOff: !p.reachedOrWake(failure.RetryAt),
			Failure: cmp.Or(barred.Reason, failure.Reason),
		},
		Report:   p.observeReport(),
		Node:     p.observeNode(),
		Patching: p.observePatching(),
	}
	if p.ailing() != (reason.Cause{}) {
		p.checkSoon()
	}
	o.Outdated = p.record.Applied != p.wanted() || o.Behind()

	p.enter(o)
	answer := p.Ledger.Ask(p.key, o.Target, p.now)
	o.Permit = answer.Permit()
	o.Proof = p.observeProof(o)
	p.causes = []reason.Cause{p.target.Upstream, barred, failure.Cause, p.draining.failure, p.proving.failure, note}
	if o.WantedTurn().Slot || o.Disruption.Phase != "" {
		p.causes = append(p.causes, answer.Slot.Cause())
		p.wakeAt(answer.Slot.Until)
	}
	if o.Patch.Run != "" {
		p.causes = append(append(p.causes, answer.Patch.Cause()), p.patchCauses()...)
	}
	if o.Behind() {
		p.causes = append(p.causes, answer.Revision.Cause())
		p.wakeAt(answer.Revision.Until)
	}
	return o
}

// enter gives the ledger the host's line.
func (p *pass) enter(o *statemachine.Observation) {
	known := p.record
	known.Progress, known.State = p.entered, cmp.Or(p.stored.State, p.record.State)
	member := ledger.MemberOf(p.edited, known, p.node, p.pool()).Observed(o)
	member.Stuck = member.Stuck || p.shown.warned
	if member.Queue = p.queue; p.unwritable {
		member.Failing, member.Queue = true, statemachine.NotQueued
	}
	p.Ledger.Update(p.key, member, p.now)
}

func (p *pass) paused() bool { return p.switchedOn(names.Paused) || p.Ledger.Paused() }

// followHold notes what the agent must be told of a pause or a maintenance.
func (p *pass) followHold() {
	hold := hostspec.NoHold
	switch r := &p.record; {
	case r.Applied.Agent == "", r.State == statemachine.Deleting:
	case p.switchedOn(names.Maintenance) && r.Disruption.Phase == statemachine.Drained && p.fate() == statemachine.Stays:
		hold = hostspec.HoldMaintenance
	case p.paused():
		hold = hostspec.HoldPaused
	}
	if hold != p.record.Hold {
		p.record.Hold, p.record.HoldUnsent = hold, true
	}
}

func (p *pass) rebootRequested() bool {
	onNode := p.node != nil && record.SwitchedOn(p.node, names.RebootRequired)
	return p.joined() && (onNode || p.switchedOn(names.RebootRequired) || p.record.PolicyRestart.Due)
}

func (p *pass) hostKeyAccepted() bool {
	trusted := strings.TrimSpace(p.edited.GetAnnotations()[names.TrustHostKey])
	return p.session.Failure().Offered != nil && trusted == p.record.OfferedHostKey
}

func (p *pass) observeReport() *statemachine.Report {
	status := p.session.Report()
	if status == nil {
		return nil
	}
	report := &statemachine.Report{
		Aged:     !p.now.Before(status.At.Add(reportLife)),
		Revision: status.Revision, HasPrevious: status.HasPrevious,
		NewBoot:      status.Identity.BootID != p.record.BootID,
		Stalled:      status.Problem != nil,
		BlobsMissing: len(status.MissingBlobs) > 0,
		Live:         len(status.Live) > 0, Disruptive: len(status.Disruptive) > 0,
		RestartsKubelet: status.RestartsKubelet(), RebootNeeded: status.RebootNeeded,
		Cleaned: status.Removed, Patch: p.observePatchReport(),
	}
	if p.record.State == statemachine.Configuring && p.record.Disruption.Phase != statemachine.Drained {
		p.wakeAt(status.At.Add(reportLife))
	}
	switch {
	case status.WaitingAt == hostspec.SetupGate:
		report.Waiting, report.WaitingFor = true, reason.RunningSetup
	case status.NeedsCertificate, status.WaitingAt == hostspec.CertificateGate:
		report.Waiting, report.WaitingFor = true, reason.WaitingForCertificate
	case status.WaitingAt == hostspec.PodNetworkGate:
		report.Waiting, report.WaitingFor = true, reason.WaitingForPodNetwork
	}
	return report
}

// note is trouble that stops no work on this host, or only some.
func (p *pass) note() reason.Cause {
	var halt, warning reason.Cause
	if p.keepsAgent() {
		halt = p.Ledger.AgentHalt()
	}
	if p.joined() {
		warning = cmp.Or(p.ailing(), p.uninitialized(), p.Certificates.Pending(p.key))
	}
	return cmp.Or(p.trouble, halt, p.target.Note, p.Ledger.Unsaved(), warning)
}

// checkSoon is for trouble that only the host can say is over.
func (p *pass) checkSoon() {
	if soon := p.now.Add(time.Minute); soon.Before(p.checkAt) {
		p.checkAt = soon
		p.wakeAt(soon)
	}
}

func (p *pass) ailing() reason.Cause {
	if report := p.session.Report(); report != nil && report.Ailing != "" {
		return reason.Reason(hostspec.ServiceFailed).Because("The node serves, but %s", report.Ailing)
	}
	return reason.Cause{}
}
