package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/host/source"
	"github.com/winch-operator/winch/internal/kube/controllers"
	"github.com/winch-operator/winch/internal/kube/prepull"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/reconcile/target"
	"github.com/winch-operator/winch/statemachine"
)

// maxSteps is far more than any pass takes. It turns a fault in the state machine into an error instead of a spin.
const maxSteps = 50

// newbornTime is left to whoever made a host that has no address yet, so that its first writes do not race with Winch's.
const newbornTime = 2 * time.Second

// pass is one look at one host.
type pass struct {
	*Controller
	*tracked
	key    record.Key
	source source.Source
	target *target.Target
	// now is when the pass began. One reading of the clock keeps its decisions consistent.
	now time.Time

	// object holds the record as the API server has it, and edited is that object as this pass will write it.
	object, edited client.Object
	// record is as this pass has changed it so far, and stored as the API server has it.
	record, stored record.Record
	// entered is the host's progress as the ledger has it: what is stored, or a turn that was granted since.
	entered statemachine.Progress
	// node is nil when the host has none.
	node *corev1.Node

	// trouble is what is wrong with the host's Machine or entry.
	trouble reason.Cause
	// causes explain the reasons that this pass has met.
	causes []reason.Cause
	// pulled is how far the node has come with its pool's images.
	pulled prepull.Progress
	// again is how soon this pass wants another, if no event brings one.
	again time.Duration
}

// newPass gives nil if there is nothing to do until an event brings another pass.
func (c *Controller) newPass(ctx context.Context, key record.Key, object client.Object) (p *pass, err error) {
	p = &pass{
		Controller: c, tracked: c.track(key, object), key: key, source: source.Of(object), now: c.Clock.Now(),
		object: object, edited: object.DeepCopyObject().(client.Object), stored: c.Records.Decode(object),
	}
	if !p.source.Vetted() || p.released || controllers.Lags(object, p.recordVersion) {
		return nil, nil
	}
	p.target, p.record = c.Targets.For(source.NamedPool(object, p.stored, c.machineSets(ctx))), p.stored
	p.followRoute()
	if p.record.State == "" {
		p.record.Enter(statemachine.Provisioning, p.now)
	}
	if p.record.HostKey == "" && p.fate() == statemachine.Stays && !p.stored.Newer() {
		if err := p.recoverFromNode(ctx); err != nil {
			return nil, err
		}
	}
	p.entered = p.record.Progress
	if p.node, err = record.Node(ctx, c.Client, p.record.Node); err != nil || p.node != nil && controllers.Lags(p.node, p.nodeVersion) {
		return nil, err
	}
	return p, nil
}

// run moves the host as far as it goes without waiting.
func (p *pass) run(ctx context.Context) error {
	if p.stored.Newer() {
		return p.leaveAlone(ctx)
	}
	if p.stored.State == "" && len(p.route.addresses) == 0 && !p.reachedOrWake(p.object.GetCreationTimestamp().Add(newbornTime)) {
		return nil
	}
	p.trouble = p.source.Trouble(ctx, p.Client)
	if err := p.catchUp(ctx); err != nil {
		return err
	}
	if err := p.followPool(ctx); err != nil {
		return err
	}
	if p.node != nil && p.node.UID == p.record.Marks.Node {
		// Not every step writes the Node.
		p.noteMarks()
	}
	for range maxSteps {
		o := p.observe()
		step := statemachine.Next(p.record.State, o)
		if !p.decide(o, step) {
			continue
		}
		if err := p.store(ctx, o, step); err != nil {
			return err
		}
		if done, err := p.act(ctx, o, step); done || err != nil {
			return err
		}
	}
	return errors.New("the state machine does not come to rest")
}

// decide puts a step on the record in memory, and reports whether it is to be stored. A step on the way to another
// is not, so that each thing done to a host costs one write.
func (p *pass) decide(o *statemachine.Observation, step statemachine.Step) (store bool) {
	next := o.After(step)
	p.decidePatch(o, step, next.Patch)
	switch step.Action {
	case statemachine.TakeTurn, statemachine.TakeSlot:
		if entered, granted := p.Ledger.Grant(p.key, next, p.now); granted {
			p.record.Progress, p.entered, p.queue = next, entered, statemachine.NotQueued
			p.session.Interrupt()
		}
		return false
	case statemachine.MarkDrained, statemachine.Begin:
		p.record.Progress = next
		p.session.ForgetFailure()
		return false
	case statemachine.PullImages:
		p.record.Pull.Since = cmp.Or(p.record.Pull.Since, p.now.UTC())
	case statemachine.GoBack, statemachine.GiveUp:
		// A failure on the way back must not replace the words of the one that began it.
		if next.Failed != "" && o.Disruption.Phase != statemachine.GoingBack && !o.Disruption.Stranded || next.Failed != o.Failed {
			p.record.Failure = p.describeFailure(o)
		}
	}
	if p.record.Progress = next; next.Failed == "" {
		p.record.Failure = ""
	}
	return true
}

func (p *pass) fate() statemachine.Fate { return p.source.Fate(p.stored) }

func (p *pass) joined() bool { return p.record.Joined(p.node) }

// switchedOn reports whether the record has one of the administrator's switches on.
func (p *pass) switchedOn(annotation string) bool { return record.SwitchedOn(p.edited, annotation) }

// wakeAt asks for another pass at a moment that is still to come.
func (p *pass) wakeAt(moment time.Time) {
	if wait := moment.Sub(p.now); wait > 0 && (p.again == 0 || wait < p.again) {
		p.again = wait
	}
}

// reachedOrWake reports whether a moment has come, and otherwise asks for a pass when it does.
func (p *pass) reachedOrWake(moment time.Time) bool {
	p.wakeAt(moment)
	return !p.now.Before(moment)
}
