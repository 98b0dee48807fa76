package lifecycle

import (
	"cmp"
	"io"
	"slices"
	"time"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/ssh/remote"
	"github.com/winch-operator/winch/reconcile/lifecycle/session"
	"github.com/winch-operator/winch/reconcile/target"
	"github.com/winch-operator/winch/statemachine"
)

// gatePatience is how long the agent waits for the cluster before it reports back.
const gatePatience = 15 * time.Second

// core gives the revision that the host should run, or nil if it is to keep the one that it has.
func (p *pass) core() *target.Core {
	switch {
	case p.fate() != statemachine.Stays, p.keepsAgent():
		return nil
	case p.joined():
		return p.target.Core
	default:
		return p.target.JoinCore(p.Ledger.JoinsOnTarget(p.pool()))
	}
}

// wanted is what the record says once the host is up to date.
func (p *pass) wanted() record.Applied {
	want := p.target.Applied.Or(p.record.Applied)
	want.Route, want.Payload = p.route.digest, p.record.Applied.Payload
	if p.keepsAgent() {
		want.Agent, want.Version = p.record.Applied.Agent, p.record.Applied.Version
	}
	return want
}

// subject is what the agent is now asked about.
func (p *pass) subject() session.Subject {
	revision := p.core().Revision()
	if p.record.Disruption.Phase == statemachine.GoingBack {
		revision = "previous"
	}
	return session.Subject{
		Spec:  session.Spec{Revision: revision, Live: p.target.Applied.Live, Agent: p.agent().SHA256, Hold: p.record.Hold},
		Route: p.route.digest, Outages: p.watch.Outages,
	}
}

func (p *pass) oldKey() bool {
	key := p.session.Login().Key
	return key != "" && key != p.target.Applied.Key
}

// verbOf gives what the agent is asked to do for an action. It is empty if the action is no call to the agent.
func verbOf(action statemachine.Action) hostspec.Verb {
	switch action {
	case statemachine.Plan:
		return hostspec.Plan
	case statemachine.Apply, statemachine.Await, statemachine.Rejoin:
		return hostspec.Apply
	case statemachine.Reboot:
		return hostspec.Reboot
	case statemachine.Clean:
		return hostspec.Remove
	case statemachine.FollowPatch, statemachine.InstallPatch:
		return hostspec.Patch
	case statemachine.SendHold:
		return hostspec.Hold
	default:
		return ""
	}
}

// request is what the agent is sent for a step.
func (p *pass) request(o *statemachine.Observation, step statemachine.Step) hostspec.Request {
	request := hostspec.Request{
		Verb: verbOf(step.Action), Spec: hostspec.Spec{Live: p.target.Live}, Node: p.record.Node, Hold: p.record.Hold,
		Proved: p.record.Revision, Drained: o.Disrupts(step), AwaitCertificate: p.needsCertificate(), Patience: gatePatience,
	}
	if p.oldKey() {
		// No key is revoked until a login has proved the new one.
		request.Spec.Live.Keys.Revoke = nil
	}
	core := p.core()
	switch o.CoreUse() {
	case statemachine.PreviousCore:
		core, request.GoBack = nil, true
	case statemachine.StageCore:
		request.StageOnly = true
	}
	switch step.Action {
	case statemachine.SendHold:
		return hostspec.Request{Verb: request.Verb, Node: p.record.Node, Hold: p.record.Hold}
	case statemachine.FollowPatch:
		request.Patch = hostspec.PatchOrder{Run: o.Patch.Run}
	case statemachine.InstallPatch:
		// It answers at once, so that the report shows the install before the node's time to be proved runs out.
		request.Patch, request.Patience = hostspec.PatchOrder{Run: o.Patch.Run, Install: o.Disruption.Patch}, 0
	case statemachine.Rejoin:
		request.Rejoin = true
	case statemachine.Reboot:
		request.BootID = p.record.BootID
	case statemachine.Clean:
		// The core stands in for an inventory that the host may have lost.
		request.GoBack, core = false, cmp.Or(p.target.SharedCore, p.target.ProvedCore)
	}
	if core != nil {
		own, settings := core.Spec, p.route.settings
		own.ComputerName, own.NodeIP = settings.ComputerName, settings.NodeIP
		request.Spec.Core = &own
		if len(own.Setup) > 0 && step.Action == statemachine.Apply {
			// Only a report tells that steps are running, which stops the clock for the proof.
			request.Patience = time.Second
		}
	}
	return request
}

// uploads gives the blobs that the host says it lacks. The operator has only those of its own payload.
func (p *pass) uploads() (sources []remote.Source) {
	core, report, payload := p.core(), p.session.Report(), p.target.Payload
	if core == nil || report == nil {
		return nil
	}
	for _, file := range core.Spec.Files {
		if blob := file.Blob; blob != nil && slices.Contains(report.MissingBlobs, blob.SHA256) {
			sources = append(sources, remote.Source{
				SHA256: blob.SHA256, Size: blob.Size,
				Open: func() (io.ReadCloser, error) { return payload.Open(blob.SHA256) },
			})
		}
	}
	return sources
}
