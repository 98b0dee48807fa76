package lifecycle

import (
	"context"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/host/ledger"
	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/kube/controllers"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/internal/spec/render"
	"github.com/winch-operator/winch/statemachine"
)

// shieldTime is how long health checks are asked to leave out a Machine whose node Winch has closed.
const shieldTime = 2 * time.Hour

// store makes a step durable before its action is taken, and only then tells the ledger.
func (p *pass) store(ctx context.Context, o *statemachine.Observation, step statemachine.Step) error {
	if step.Event != "" {
		if err := p.fire(step.Event); err != nil {
			return err
		}
	}
	p.recordApplied(step)
	if !p.unwritable || p.stored.Reason != reason.StateNotSaved {
		p.show(step)
	}
	before := p.stored
	err := p.write(ctx, o, step)
	if err == nil {
		if p.unwritable {
			// The record may still say so.
			p.wakeAt(p.now.Add(time.Millisecond))
		}
		p.unwritable, p.entered = false, p.record.Progress
		p.announce(ctx, before, step.Event)
	} else if controllers.Refused(err) {
		// A turn that could not be stored goes to another host. One that was recovered for a blank record has begun already.
		if p.unwritable = true; p.stored.State != "" {
			p.entered = p.stored.Progress
		}
		p.reportUnwritable(ctx, err)
	}
	if p.queue = statemachine.NotQueued; p.entered == o.Progress {
		p.queue = o.Queue()
	}
	p.enter(o)
	return err
}

// reportUnwritable says so in an Event, and on the record too if only the Node is at fault.
func (p *pass) reportUnwritable(ctx context.Context, err error) {
	cause := reason.StateNotSaved.Because("Winch cannot write this record or its Node, so the host is left as it is and its state "+
		"may be stale. Make them writable: %s", hostspec.Text(err.Error()))
	p.warn(ctx, string(cause.Reason), cause.Message)
	if p.stored.State != "" {
		_ = p.showOnly(ctx, cause) // The Event has told of the first refusal.
	}
}

// showOnly changes the words for people on the record, and nothing else.
func (p *pass) showOnly(ctx context.Context, cause reason.Cause) error {
	p.edited = p.object.DeepCopyObject().(client.Object)
	annotations := p.edited.GetAnnotations()
	annotations[names.StateReason], annotations[names.StateMessage] = string(cause.Reason), cause.Message
	return p.patchRecord(ctx)
}

// write orders the two writes so that a kill between them never leaves a node closed that no record accounts for.
func (p *pass) write(ctx context.Context, o *statemachine.Observation, step statemachine.Step) error {
	if step.Action.Closes() {
		if err := p.writeRecord(ctx); err != nil {
			return err
		}
	}
	if err := p.syncNode(ctx, o, step); err != nil {
		return err
	}
	return p.writeRecord(ctx)
}

// fire moves the host to another state.
func (p *pass) fire(event statemachine.Event) error {
	state, err := p.record.State.After(event)
	if err != nil {
		return err
	}
	p.record.Enter(state, p.now)
	switch event {
	case statemachine.RestartNeeded:
		p.record.BootID = p.session.Report().Identity.BootID
		p.notePolicyRestart()
	case statemachine.Restarted:
		p.record.BootID = ""
		p.watch.KubeletStarts()
		delete(p.edited.GetAnnotations(), names.RebootRequired)
	case statemachine.Converged:
		p.scheduleCheck(p.now, p.CheckInterval)
		p.record.Pull = record.Pull{}
	case statemachine.HostKeyAccepted:
		p.acceptHostKey()
	}
	return nil
}

func (p *pass) writeRecord(ctx context.Context) error {
	if err := p.Records.Encode(p.record, p.edited); err != nil {
		return err
	}
	p.source.MarkDisrupted(p.edited, p.shielded())
	if err := p.patchRecord(ctx); err != nil {
		return err
	}
	p.stored = p.record
	return nil
}

// shielded reports whether health checks are to leave the Machine out. The time starts over after the drain and with
// each state, so that a long drain or a long install does not use up what the restart needs. Setup steps
// have their own time on top.
func (p *pass) shielded() bool {
	d := p.record.Disruption
	from := slices.MaxFunc([]time.Time{d.Since, p.record.Since}, time.Time.Compare)
	if d.Revision != "" {
		from = from.Add(render.SetupTime(p.target.Pool.Spec))
	}
	return d.Slot && (p.switchedOn(names.Maintenance) || !p.reachedOrWake(from.Add(shieldTime)))
}

func (p *pass) patchRecord(ctx context.Context) error {
	version, err := p.Records.Write(ctx, p.object, p.edited)
	if err != nil {
		return err
	}
	p.recordVersion = version
	p.edited.SetResourceVersion(p.recordVersion)
	p.object = p.edited.DeepCopyObject().(client.Object)
	return nil
}

// leaveAlone is for a record that a newer Winch wrote. Only the words for people change, and the host still counts
// against the budget.
func (p *pass) leaveAlone(ctx context.Context) error {
	p.session.Disconnect()
	member := ledger.MemberOf(p.object, p.stored, p.node, p.pool())
	member.Failing, member.Stuck = true, true
	p.Ledger.Update(p.key, member, p.now)
	cause := reason.NewerFormat.Because("A newer Winch wrote this record in format %d, and this one reads up to %d, so it leaves the host "+
		"alone. Go back to that version, or remove the annotation %s to have the record rebuilt.", p.stored.Format, record.Format, names.Memory)
	p.warn(ctx, string(cause.Reason), cause.Message)
	return p.showOnly(ctx, cause)
}
