package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/kube/drain"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/reconcile/lifecycle/session"
	"github.com/winch-operator/winch/statemachine"
)

const (
	drainLimit = time.Minute
	// countInterval is how often the pods are counted on a node that is out of service and waits for a slot.
	countInterval = 10 * time.Second
)

// draining is what is known of the pods on a node, for as long as it stays out of service.
type draining struct {
	drain   Drain
	empty   bool
	countAt time.Time
	failure reason.Cause
	backoff session.Backoff
}

func (p *pass) currentDrain() Drain {
	if p.draining.drain == nil {
		p.draining.drain = p.Pods.NewDrain(p.record.Node)
	}
	return p.draining.drain
}

func (p *pass) startDrain(ctx context.Context) {
	d, down := p.currentDrain(), !record.NodeReady(p.node)
	p.session.Start(ctx, statemachine.Drain, drainLimit, func(ctx context.Context) error { return d.Run(ctx, down) })
}

func (p *pass) startCount(ctx context.Context) {
	d, down := p.Pods.NewDrain(p.record.Node), !record.NodeReady(p.node)
	p.draining.countAt = p.now.Add(countInterval)
	p.session.Start(ctx, statemachine.CountPods, drainLimit, func(ctx context.Context) error { return d.Check(ctx, down) })
}

// lastCheck makes sure, just before a destructive request is sent, that no pod has come since the drain.
func (p *pass) lastCheck() func(context.Context) error {
	d, down := p.currentDrain(), !record.NodeReady(p.node)
	return func(ctx context.Context) error {
		if err := d.Check(ctx, down); err != nil {
			return fmt.Errorf("%w: %w", errNotDrained, err)
		}
		return nil
	}
}

// errNotDrained says that a destructive request was not sent.
var errNotDrained = errors.New("the node is not known to be drained")

func (p *pass) handleDrainResult(result session.Result) {
	d := &p.draining
	d.empty = result.Err == nil
	if result.Action != statemachine.Drain {
		return
	}
	waiting, isWaiting := errors.AsType[*drain.WaitingError](result.Err)
	blocked, isBlocked := errors.AsType[*drain.BlockedError](result.Err)
	switch {
	case d.empty, isWaiting && !waiting.Overdue:
		d.failure, d.backoff = reason.Cause{}, session.Backoff{}
		return
	case isWaiting && len(waiting.Finalizers) > 0:
		d.failure = reason.DrainBlocked.Because("The drain waits for pod %s, which is past its grace period and is held by the "+
			"finalizers %s. See `oc describe pod -n %s %s`.", waiting.Pod, strings.Join(waiting.Finalizers, ", "), waiting.Pod.Namespace, waiting.Pod.Name)
		return
	case isWaiting:
		d.failure = reason.DrainBlocked.Because("The drain waits for pod %s, which is past its grace period. See "+
			"`oc describe pod -n %s %s`.", waiting.Pod, waiting.Pod.Namespace, waiting.Pod.Name)
		return
	case isBlocked && blocked.ByBudget:
		d.failure = reason.DrainBlocked.Because("The drain waits: %v. Scale the workload up or loosen its budget; Winch keeps trying.", blocked)
	default:
		d.failure = reason.DrainBlocked.Because("The drain failed: %v. Winch keeps trying.", rootCause(result.Err))
	}
	d.backoff = d.backoff.Next(p.now, session.Redial)
}
