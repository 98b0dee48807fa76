package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/host/source"
	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/reconcile/lifecycle/session"
	"github.com/winch-operator/winch/reconcile/target"
	"github.com/winch-operator/winch/statemachine"
)

// errNoProgress keeps an agent that says the same every time from being asked without pause.
var errNoProgress = errors.New(`the host stays as it was; read the log in C:\var\log\winch-agent`)

// catchUp brings the session and the record up to date with all that has happened since the last pass. What goes on
// the record is taken from the session every time, since the last pass may have failed to store it.
func (p *pass) catchUp(ctx context.Context) error {
	p.watchNode()
	p.followHold()
	p.session.Ask(p.subject())
	if result, ended := p.session.Collect(); ended {
		p.handleResult(ctx, result)
	}
	p.recordLogin()
	if report := p.session.Report(); report != nil {
		return p.recordReport(ctx, report)
	}
	return nil
}

func (p *pass) handleResult(ctx context.Context, result session.Result) {
	if p.session.Failure().Count == 0 {
		p.failingSince = result.Started
	}
	switch {
	case result.Action == statemachine.Drain, result.Action == statemachine.CountPods, errors.Is(result.Err, errNotDrained):
		p.handleDrainResult(result)
	case result.Action == statemachine.Probe:
		p.handleProbeResult(ctx, result.Err)
	case result.Err != nil:
		p.fail(p.explain(result.Action, result.Err))
	case result.Status != nil && result.Current:
		p.handleStatus(ctx, result)
	default:
		p.session.Succeed(result.Action)
	}
	if result.Action == statemachine.Connect && result.Err == nil {
		p.warnOfOldImage()
	}
}

func (p *pass) handleStatus(ctx context.Context, result session.Result) {
	status, action := result.Status, result.Action
	if action == statemachine.SendHold {
		p.handleHoldAnswer(status)
		return
	}
	if action == statemachine.FollowPatch {
		p.paceSearches(status.Patch)
	}
	if !status.Installed || status.RebootNeeded && !p.joined() {
		p.noKubeletAt = result.Started
	}
	if status.Installed && status.Problem == nil && status.Identity.NodeName == p.record.Node {
		p.record.HoldUnsent = status.Hold != p.record.Hold
		p.announceRepairs(ctx, status)
	}
	switch report := p.session.Report(); {
	case status.Problem != nil && action == statemachine.Plan && status.Installed && len(status.Live) > 0 && report != nil:
		// A core that the host cannot take holds up no live change. Apply makes them, and meets the problem again.
		report.Problem, report.MissingBlobs = nil, nil
	case status.Problem != nil:
		p.failOnProblem(action, status)
		return
	case result.Repeated && (action == statemachine.Apply || action == statemachine.Clean):
		p.fail(p.explain(action, errNoProgress))
		return
	case len(status.Live)+len(status.MissingBlobs) == 0 && !p.retriesItself(p.session.Failure().Action):
		p.session.ForgetFailure()
	}
	p.session.Succeed(action)
}

// retriesItself reports whether an action that has failed is still due, though the host has nothing left to change.
func (p *pass) retriesItself(action statemachine.Action) bool {
	switch action {
	case statemachine.ProveKey:
		return p.oldKey()
	case statemachine.Apply:
		return p.record.Disruption.Begun() || !p.joined()
	case statemachine.FollowPatch, statemachine.InstallPatch:
		return p.patchCallDue(action)
	case statemachine.Reboot, statemachine.Clean:
		return p.record.State == statemachine.Rebooting || p.record.State == statemachine.Deleting
	default:
		return action == claiming
	}
}

func (p *pass) handleHoldAnswer(status *hostspec.Status) {
	name := status.Identity.NodeName
	switch {
	case status.Problem != nil:
		p.fail(session.Failure{Action: statemachine.SendHold, Cause: causeOf(status.Problem)}, session.Retry)
	case name != "" && name != p.record.Node:
		p.fail(session.Failure{Action: statemachine.SendHold, Cause: p.wrongHost(name)}, session.Retry)
	default:
		p.record.HoldUnsent, p.record.Windows = false, cmp.Or(status.Windows, p.record.Windows)
		if p.record.Hold == hostspec.NoHold {
			// People may have changed the host during the hold, and its agent may have repairs to tell of.
			p.session.ForgetReport()
			p.checkAt = p.now
		}
		p.session.Succeed(statemachine.SendHold)
	}
}

func causeOf(problem *hostspec.Problem) reason.Cause {
	return reason.Cause{Reason: reason.Reason(problem.Kind), Message: problem.Message}
}

func (p *pass) failOnProblem(action statemachine.Action, status *hostspec.Status) {
	// The report still counts where another revision, a restart or a removal is the way out.
	down := status.Installed && status.Problem.Kind == hostspec.ApplyFailed && p.joined() && !record.NodeReady(p.node)
	counts := status.Problem.Kind == hostspec.ServiceFailed || status.Problem.Kind == hostspec.SetupFailed || down || p.fate() == statemachine.Unlisted
	if p.oldKey() {
		// The next login proves the new key, which the problem would otherwise put off.
		p.session.Disconnect()
	}
	p.fail(session.Failure{Action: action, Cause: causeOf(status.Problem), Answered: counts, AgentFailed: status.Problem.Kind == hostspec.AgentFailed}, session.Retry)
}

// fail notes a failure, and tells the ledger in case the host was trying a new agent.
func (p *pass) fail(failure session.Failure, pace session.Pace) {
	p.session.Fail(failure, pace)
	switch {
	case failure.AgentFailed && p.joined() && !p.keepsAgent():
		p.Ledger.AgentFailed(p.key, failure.Message)
	case failure.Cause != (reason.Cause{}):
		p.Ledger.PassCanary(p.key)
	}
}

func (p *pass) recordLogin() {
	login := p.session.Login()
	isRecorded := func(address netip.Addr) bool { return address.String() == p.record.Address }
	if addresses := p.route.addresses; len(addresses) > 0 && !slices.ContainsFunc(addresses, isRecorded) {
		p.record.Address = addresses[0].String()
	}
	if offered := p.session.Failure().Offered; offered != nil {
		p.record.OfferedHostKey = ssh.FingerprintSHA256(offered)
	}
	if !p.session.Connected() {
		return
	}
	p.record.Address, p.record.OfferedHostKey = login.Address.Addr().String(), ""
	if p.record.HostKey == "" {
		p.record.HostKey = pin(login.HostKey)
	}
	if p.record.JoinKey == "" && !p.joined() {
		p.record.JoinKey = login.Key
	}
}

func (p *pass) warnOfOldImage() {
	if p.oldKey() && p.source.Kind() == source.Machine && p.record.State == statemachine.Provisioning && !p.joined() {
		p.Events.Eventf(p.object, nil, corev1.EventTypeWarning, "OldKeyInImage", "Connect",
			"This new Machine accepts only a previous %s (%.12s), and will be moved to the current one. If its image or template "+
				"holds that key, update it before the key is retired.", names.PrivateKeySecret, p.session.Login().Key)
	}
}

// announceRepairs makes an Event of each thing that the agent has put right by itself, or warns of.
func (p *pass) announceRepairs(ctx context.Context, status *hostspec.Status) {
	for _, repair := range status.Repairs {
		if repair.At.After(p.record.LastRepair) {
			p.record.LastRepair = repair.At
			p.warn(ctx, "Repaired", fmt.Sprintf("The host had drifted from its spec. At %s its agent had to %s.", repair.At.UTC().Format(time.RFC3339), repair.Change))
		}
	}
	for _, warning := range status.Warnings {
		p.warn(ctx, "HostWarning", warning)
	}
}

// recordReport puts on the record what the agent's report proves.
func (p *pass) recordReport(ctx context.Context, report *session.Report) error {
	conflict, err := p.claim(ctx, report.Identity)
	if err != nil {
		return err
	}
	if conflict = cmp.Or(conflict, p.blankBesideItsNode(report)); conflict != (reason.Cause{}) {
		p.fail(session.Failure{Action: claiming, Cause: conflict}, session.Retry)
		return nil
	}
	p.session.Succeed(claiming)
	p.record.Windows = cmp.Or(report.Windows, p.record.Windows)
	p.recordUpdates()
	if report.Installed || record.NodeReady(p.node) || !p.joined() || p.fate() != statemachine.Stays {
		return nil
	}
	// The host was rebuilt. It runs no pods, even if its old Node is left, and it joins as a new one.
	if p.record.Taking() != "" {
		p.record.Failure = "It was found blank before it was proved."
	}
	if p.record.Patch.Unproved != "" {
		p.record.PatchFailure = fmt.Sprintf("It was found blank after installing %s.", p.record.Updates)
	}
	p.record.Applied, p.record.Progress, p.record.ProbeImage = record.Applied{}, p.record.Rebuilt(), ""
	p.entered = p.record.Progress
	return p.taintNode(ctx)
}

// recordApplied notes how far the host is up to date. Its agent, keys and live spec can be while its revision waits.
func (p *pass) recordApplied(step statemachine.Step) {
	applied, want, core := &p.record.Applied, p.wanted(), p.core()
	if running := p.record.Running(); running != "" && applied.Route == "" {
		applied.Route = want.Route
	}
	// A host that has only just joined may be on the settings that were last proved.
	for _, known := range []*target.Core{core, p.target.ProvedCore} {
		if known != nil && known.Revision() == p.record.Running() {
			applied.Payload, p.record.Services = p.target.Applied.Payload, known.Services
		}
	}
	if (applied.Live != want.Live || applied.Agent != want.Agent) && (step.Action == statemachine.Connect || step.Action == statemachine.Plan) {
		// The host may take the new live spec or agent, or half of it, with no answer ever recorded. If the change is halted or
		// taken back just then, a record that still had the old digest would call the host up to date. So it has none until
		// the agent confirms one.
		applied.Live = ""
	}
	report := p.session.Report()
	if report == nil || !p.joined() || p.record.State == statemachine.Deleting || step.Event == statemachine.Restarted {
		return
	}
	if report.Installed && !slices.Contains(report.Live, hostspec.InstallAgent.Of("")) {
		applied.Agent = want.Agent
	}
	if len(report.Live) > 0 || report.Key != want.Key || report.Problem != nil {
		return
	}
	applied.Live, applied.Key = want.Live, want.Key
	if p.record.Disruption.Begun() {
		return
	}
	behind := core != nil && core.Revision() != p.record.Running()
	if p.record.Pending = nil; !behind || p.record.Services == nil {
		// Otherwise the fingerprints say what is pending, and stay right while the host cannot be asked.
		p.record.Pending = hostspec.Describe(report.Disruptive)
	}
	if !behind && len(report.Disruptive) == 0 && applied.Route != "" {
		applied.Route, applied.Version = want.Route, want.Version
	}
}
