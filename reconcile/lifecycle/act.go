package lifecycle

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/reconcile/lifecycle/session"
	"github.com/winch-operator/winch/statemachine"
)

// act takes a step's action, and reports whether the pass is done.
func (p *pass) act(ctx context.Context, o *statemachine.Observation, step statemachine.Step) (done bool, err error) {
	if p.hostKeyAccepted() {
		// Provisioning and Deleting take a new key without a move.
		p.acceptHostKey()
		return false, nil
	}
	if verbOf(step.Action) != "" {
		p.callAgent(ctx, o, step)
		return true, nil
	}
	switch step.Action {
	case statemachine.Wait, statemachine.PullImages:
	case statemachine.Disconnect:
		p.session.Disconnect()
		if o.CheckDue {
			p.scheduleCheck(p.now, p.CheckInterval)
			p.wakeAt(p.checkAt)
		}
	case statemachine.Connect, statemachine.ProveKey:
		p.session.Connect(ctx, step.Action, p.dialRoute(step.Action))
	case statemachine.Drain:
		p.startDrain(ctx)
	case statemachine.CountPods:
		p.startCount(ctx)
	case statemachine.Probe:
		p.startProbe(ctx)
	case statemachine.Release:
		return true, p.release(ctx)
	case statemachine.FinishPatch:
		p.announcePatched(ctx)
		return false, nil
	default:
		// Storing the step has done the rest of what it asks.
		if step.Action.CallsOff() {
			p.session.Interrupt()
		}
		return false, nil
	}
	return true, nil
}

func (p *pass) callAgent(ctx context.Context, o *statemachine.Observation, step statemachine.Step) {
	// A request that restarts the kubelet notes the Node's heartbeat. Sent again after a cut, it would note the new
	// kubelet's, and the host would wait minutes for another.
	restartsKubelet := o.Report != nil && o.Report.RestartsKubelet
	call := session.Call{Agent: p.agent(), Request: p.request(o, step), Resumable: !o.Joined && !restartsKubelet || step.Action == statemachine.Await}
	if step.Action == statemachine.Apply || step.Action == statemachine.Await {
		call.Uploads = p.uploads()
	}
	if step.Action == statemachine.Rejoin {
		p.watch.KubeletStarts()
	}
	if call.Request.Drained && o.Joined && o.Node.Exists {
		// A heartbeat is in whole seconds. A kubelet that was restarted within the second of the last one would report
		// the same time, and would not be believed until its next report, minutes later.
		if beat := o.Node.Heartbeat; !beat.After(p.now) && !p.reachedOrWake(beat.Add(time.Second)) {
			return
		}
		call.Before = p.lastCheck()
	}
	p.session.Call(ctx, step.Action, call)
}

func (p *pass) acceptHostKey() {
	p.record.HostKey, p.record.OfferedHostKey = pin(p.session.Failure().Offered), ""
	delete(p.edited.GetAnnotations(), names.TrustHostKey)
	p.session.Disconnect()
	p.session.ForgetFailure()
}

// release ends a listed host's life in the cluster. The record goes last, since it is the way back here.
func (p *pass) release(ctx context.Context) error {
	if p.node != nil {
		if err := p.Client.Delete(ctx, p.node, client.Preconditions{UID: &p.node.UID}); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	if err := p.Client.Delete(ctx, p.object, client.Preconditions{UID: new(p.object.GetUID())}); client.IgnoreNotFound(err) != nil {
		return err
	}
	p.session.Disconnect()
	p.released = true
	log.FromContext(ctx).Info("Host released", "node", p.record.Node, "cleaned", p.fate() == statemachine.Unlisted && p.record.Node != "")
	return nil
}
