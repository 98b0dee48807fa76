package lifecycle

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/reconcile/lifecycle/session"
	"github.com/winch-operator/winch/statemachine"
)

// searchPace spares an update server that is in trouble.
const searchPace = session.Pace(5 * time.Minute)

var patchStages = map[hostspec.PatchStage]statemachine.PatchStage{
	hostspec.Searching: statemachine.Searching, hostspec.Downloading: statemachine.Downloading, hostspec.Downloaded: statemachine.Downloaded,
	hostspec.Installing: statemachine.Installing, hostspec.RestartDue: statemachine.RestartDue, hostspec.Verifying: statemachine.Installing,
	hostspec.Ended: statemachine.Ended,
}

// patchStatus gives what the agent says of the run that is on record.
func (p *pass) patchStatus() hostspec.PatchStatus {
	if report := p.session.Report(); report != nil && p.record.Patch.Run != "" && report.Patch.Run == p.record.Patch.Run {
		return report.Patch
	}
	return hostspec.PatchStatus{}
}

func (p *pass) observePatchReport() statemachine.PatchReport {
	status := p.patchStatus()
	return statemachine.PatchReport{
		Stage: patchStages[status.Stage], Batch: status.Batch, Installed: status.Installed,
		Failed: status.Failure != "", Blocked: status.Obstacle != "",
	}
}

func (p *pass) observePatching() statemachine.Patching {
	// The time ends with the last try that failed, so that a pause alone makes no host overdue.
	failure := p.session.Failure()
	away := failure.Count > 0 && failure.RetryAt.Sub(p.failingSince) > p.patchRestartLimit()
	return statemachine.Patching{
		// An agent that is kept for a halt may be too old to know the order.
		Requested: p.switchedOn(names.Patch) && !p.keepsAgent(),
		Due:       p.reachedOrWake(p.searchBackoff.RetryAt),
		Overdue:   p.record.State == statemachine.Rebooting && away,
	}
}

// patchRestartLimit allows for Windows, which does much of an install as it restarts.
func (p *pass) patchRestartLimit() time.Duration { return 3 * p.options.VerifyTimeout }

// recordUpdates keeps the batch on record, and leaves one that is unproved there while the agent moves on.
func (p *pass) recordUpdates() {
	if unproved := p.record.Patch.Unproved; unproved != "" && unproved != p.patchStatus().Batch {
		return
	}
	if p.record.Updates = nil; p.patchStatus().Batch != "" {
		p.record.Updates = p.patchStatus().Updates
	}
}

func (p *pass) paceSearches(status hostspec.PatchStatus) {
	switch {
	case status.Stalled:
		p.searchBackoff = p.searchBackoff.Next(p.now, searchPace)
	case status.Obstacle == "":
		p.searchBackoff = session.Backoff{}
	}
}

// patchCallDue reports whether a call about the patch is still to be made.
func (p *pass) patchCallDue(action statemachine.Action) bool {
	status := p.patchStatus()
	if action == statemachine.InstallPatch {
		return status.Stage == hostspec.Downloaded && p.record.Disruption.Begun()
	}
	return p.record.Patch.Run != "" && (status.Run == "" || status.Working() || status.Stalled)
}

// decidePatch puts on the record, in memory, what goes with a step's new progress.
func (p *pass) decidePatch(o *statemachine.Observation, step statemachine.Step, next statemachine.Patch) {
	switch {
	case next.Failed == "":
		p.record.PatchFailure = ""
	case o.Patch.Failed == "":
		p.record.PatchFailure = hostspec.Text(p.describePatchFailure(o))
	}
	if next.Run != o.Patch.Run {
		p.record.Updates, p.searchBackoff = nil, session.Backoff{}
	}
	if step.Action == statemachine.FinishPatch {
		delete(p.edited.GetAnnotations(), names.Patch)
	}
}

func (p *pass) describePatchFailure(o *statemachine.Observation) string {
	switch failure := p.patchStatus().Failure; {
	case failure != "":
		return failure + "."
	case o.Patching.Overdue:
		return fmt.Sprintf("It did not come back within %s from the restart for %s. %s", p.patchRestartLimit(), p.record.Updates, p.session.Failure().Message)
	default:
		return fmt.Sprintf("It did not work after installing %s. %s", p.record.Updates, p.describeFailure(o))
	}
}

func (p *pass) patchCauses() []reason.Cause {
	status := p.patchStatus()
	installing := reason.InstallingUpdates.Because("Installing %s.", p.record.Updates)
	if status.Stage == hostspec.Verifying {
		installing.Message = cmp.Or(status.Obstacle, fmt.Sprintf("Making sure that Windows has kept %s.", p.record.Updates))
	}
	return []reason.Cause{
		installing,
		reason.SearchingForUpdates.Because("Windows Update is searching for security and critical updates."),
		reason.DownloadingUpdates.Because("Downloading %s. The node is drained only after that.", status.Updates),
		reason.PatchBlocked.Because("Winch keeps trying until `%s`. At the last try, %s.", p.command("patch --cancel"), status.Obstacle),
		reason.PatchFailed.Because("Run `oc winch resume` to try again, or first `%s` to leave this host out. %s", p.command("patch --cancel"), p.record.PatchFailure),
	}
}

func (p *pass) announcePatched(ctx context.Context) {
	installed, windows := p.session.Report().Patch.Count, p.record.Windows
	log.FromContext(ctx).Info("Host patched", "installed", installed, "patchLevel", windows.PatchLevel())
	p.Events.Eventf(p.object, nil, corev1.EventTypeNormal, "Patched", "Patch",
		"The host lacks no security or critical update. Updates installed: %d. Patch level: %s.", installed, windows.PatchLevel())
}
