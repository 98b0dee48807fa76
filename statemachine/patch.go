package statemachine

import (
	"cmp"
	"strconv"

	"github.com/winch-operator/winch/internal/reason"
)

// Patch is how far a request to install Windows' updates has come. The agent downloads a batch of them while the
// node serves. Each batch then takes one turn: drain, install, restart, verify, probe.
type Patch struct {
	// Run names the request to the agent.
	Run string `json:"run,omitempty"`
	// Unproved is a batch that the host may have installed, with no pod started there since. It ends as Proved, as
	// Failed, or as neither if it was never installed.
	Unproved string `json:"unproved,omitempty"`
	Proved   string `json:"proved,omitempty"`
	Failed   string `json:"failed,omitempty"`
}

// Patching is what else the steps of a patch depend on.
type Patching struct {
	Requested bool
	// Due says that it is not too soon to ask an agent again whose search or download has failed.
	Due bool
	// Overdue says that the host has been away for longer than a restart with updates takes.
	Overdue bool
}

// PatchPermit is what the rollout allows the host's batch.
type PatchPermit struct {
	// Install allows it. Otherwise Wait says why not.
	Install bool
	Wait    reason.Reason
	// Recorded says that the rollout has stored that the host has the batch unproved, and has yet to store how that ended.
	Recorded bool
	Halted   bool
}

// PatchReport is what the agent says of the run. It is zero if the agent has not heard of it.
type PatchReport struct {
	Stage PatchStage
	// Batch is the one that is downloaded or being installed, and Installed the last that Windows was found to have kept.
	Batch, Installed string
	// Failed says that the batch could not be installed, and Blocked that the last search or download failed.
	Failed, Blocked bool
}

// PatchStage is what the agent does or waits for.
type PatchStage int

// The stages. Installing covers the check after the restart too.
const (
	Searching PatchStage = iota
	Downloading
	Downloaded
	Installing
	RestartDue
	Ended
)

// installing reports whether Windows is at work on the turn's batch. The agent bounds that, and it is no part of the
// node's time to be proved.
func (o *Observation) installing() bool {
	return o.atBatch() && o.Report.Patch.Stage == Installing
}

// atBatch reports whether the agent is still at the batch that the host's turn is for.
func (o *Observation) atBatch() bool {
	return o.Disruption.Patch != "" && o.Report != nil && o.Report.Patch.Batch == o.Disruption.Patch
}

func (o *Observation) patchWanted() bool { return o.Patching.Requested && o.Patch.Failed == "" }

// wantedBatch gives the batch that the host would take a turn for. A node that is not known to work takes none,
// since the updates would be blamed.
func (o *Observation) wantedBatch() string {
	works := o.Node.Ready && !o.Disruption.Stranded && o.Unproved == ""
	switch {
	case !o.patchWanted(), !o.Permit.Patch.Install, !works:
		return ""
	case o.Report == nil:
		return o.Disruption.Patch
	default:
		return o.Report.Patch.Batch
	}
}

// notePatch gives the action that brings the record in line with the request and its outcome, if one is needed.
func notePatch(o *Observation) Action {
	patch, permit, betweenTurns := o.Patch, o.Permit.Patch, o.Disruption.Patch == ""
	brokeNode := patch.Unproved != "" && (o.Patching.Overdue || betweenTurns && o.Proof.Verdict == Failed)
	switch {
	case !o.Joined:
		return ""
	case patch.Failed == "" && (brokeNode || o.Report != nil && o.Report.Patch.Failed):
		return FailPatch
	case !betweenTurns:
		return ""
	case patch.Failed != "" && permit.Recorded:
		// Until the halt is stored, this record is the only trace of the failure.
		return ""
	case !o.Patching.Requested && patch != (Patch{}):
		return DropPatch
	case o.Patching.Requested && (patch.Run == "" || patch.Failed != "" && !permit.Halted):
		return StartPatch
	default:
		return ""
	}
}

// fetchUpdates is for a host that serves, has no batch, and has nothing else to do.
func fetchUpdates(o *Observation) Step {
	switch {
	case o.Report.Patch.Stage == Ended:
		return do(FinishPatch, SameReason)
	case o.Patching.Due:
		return call(o, FollowPatch, o.waitReason())
	default:
		return idle(o, o.waitReason())
	}
}

// installUpdates gives the next step of a turn's batch, while there is one. What remains then is to prove the node,
// which is also how a turn ends that was called off.
func installUpdates(o *Observation) (step Step, pending bool) {
	if !o.atBatch() {
		return Step{}, false
	}
	stage := o.Report.Patch.Stage
	switch change, changes := converge(o); {
	case stage == Installing && changes && !o.Report.Stalled:
		// The agent's service does the installing, and may be what needs mending.
		return change, true
	case stage == Installing && !o.Patching.Due:
		return do(Wait, SameReason), true
	case stage == Installing:
		return call(o, FollowPatch, reason.InstallingUpdates), true
	case stage == Ended, stage == Downloaded && (!o.patchWanted() || !o.Permit.Patch.Install):
		return Step{}, false
	case !o.drained():
		return drain(o), true
	case stage == RestartDue:
		return fire(RestartNeeded, reason.Restarting), true
	case !o.Permit.Patch.Recorded:
		return do(Wait, reason.InstallingUpdates), true
	default:
		return call(o, InstallPatch, reason.InstallingUpdates), true
	}
}

// patchReason says what a patch is at or waits for, between turns. It is empty if there is none.
func (o *Observation) patchReason() reason.Reason {
	if o.Patch.Failed != "" {
		return reason.PatchFailed
	}
	if !o.Patching.Requested || o.Report == nil {
		return SameReason
	}
	switch report := o.Report.Patch; {
	case report.Batch != "":
		return cmp.Or(o.Permit.Patch.Wait, reason.Applying)
	case report.Blocked:
		return reason.PatchBlocked
	case report.Stage == Downloading:
		return reason.DownloadingUpdates
	default:
		return reason.SearchingForUpdates
	}
}

// patchAfter gives the patch once a step is decided on.
func (o *Observation) patchAfter(step Step) Patch {
	patch := o.Patch
	passed := step.Action == Confirm || step.Event == Converged && o.needsProof() && o.Proof.Verdict == Passed
	switch {
	case step.Action == StartPatch:
		return Patch{Run: strconv.FormatInt(o.Now.UnixNano(), 36)}
	case step.Action == FinishPatch, step.Action == DropPatch:
		return Patch{}
	case step.Action == Begin && o.Disruption.Patch != "":
		patch.Unproved = o.Disruption.Patch
	case step.Action == FailPatch && patch.Unproved == "":
		patch.Failed = o.Report.Patch.Batch
	case step.Action == FailPatch, step.Action == GiveUp:
		return patch.failed()
	case passed && patch.Unproved != "":
		if patch.Unproved == o.Report.Patch.Installed {
			patch.Proved = patch.Unproved
		}
		patch.Unproved = ""
	}
	return patch
}

// failed blames the unproved batch, if there is one.
func (p Patch) failed() Patch {
	p.Failed, p.Unproved = cmp.Or(p.Unproved, p.Failed), ""
	return p
}
