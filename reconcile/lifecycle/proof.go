package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/kube/probe"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/internal/spec/render"
	"github.com/winch-operator/winch/reconcile/lifecycle/session"
	"github.com/winch-operator/winch/statemachine"
)

const (
	// pullTime is what a node gets that may lack the probe's image: containerd pulls it without a word.
	pullTime = 15 * time.Minute
	// probePace keeps a node on which probes keep failing from filling the cluster with pods.
	probePace = session.Pace(time.Minute)
)

// proving is how far a node has come in showing that it works.
type proving struct {
	verdict statemachine.Verdict
	failure reason.Cause
	backoff session.Backoff
	// pulls says that a probe was started on a node that may lack its image.
	pulls bool
}

func (p *pass) observeProof(o *statemachine.Observation) statemachine.Proof {
	if void := p.proofWatch.Follow(p.record.State, o, p.watch.Outages); void {
		p.proving = proving{}
		if p.session.Doing() == statemachine.Probe {
			p.session.Interrupt()
		}
	}
	now, since := p.proving, p.proofWatch.Since
	proof := statemachine.Proof{
		Verdict: now.verdict, Failure: now.failure.Reason, Due: p.reachedOrWake(now.backoff.RetryAt), ImagesDue: p.wantsImages() && !p.record.Pull.Ended,
		TimedOut: !since.IsZero() && p.reachedOrWake(since.Add(p.proofLimit())),
	}
	if !p.options.ProbePods {
		proof.Verdict = statemachine.Passed
	}
	return proof
}

func (p *pass) proofLimit() time.Duration {
	if p.proving.pulls {
		return max(p.options.VerifyTimeout, pullTime)
	}
	return p.options.VerifyTimeout
}

func (p *pass) startProbe(ctx context.Context) {
	pods, node := p.Pods, p.node.DeepCopy()
	p.proving.pulls = p.record.ProbeImage != render.PauseImage
	p.session.Start(ctx, statemachine.Probe, p.proofLimit(), func(ctx context.Context) error { return pods.Probe(ctx, node) })
}

func (p *pass) handleProbeResult(ctx context.Context, err error) {
	now := &p.proving
	now.verdict, now.failure = statemachine.Passed, reason.Cause{}
	switch {
	case err == nil:
		p.record.ProbeImage = render.PauseImage
		return
	case errors.Is(err, probe.ErrForbidden):
		p.warn(ctx, "ProbeForbidden", fmt.Sprintf("Winch goes by the Node's condition alone, which misses a broken pod network. "+
			"Let it create pods in %s, or pass --probe-pods=false: %v", p.options.Namespace, err))
		return
	case errors.Is(err, context.DeadlineExceeded):
		err = fmt.Errorf("%w within %s", probe.ErrFailed, p.proofLimit())
		fallthrough
	case errors.Is(err, probe.ErrFailed):
		now.verdict = statemachine.Failed
		now.failure = reason.ProbeFailed.Because("The Node %s is Ready, but %v", p.record.Node, err)
	default:
		now.verdict = statemachine.Inconclusive
		now.failure = reason.ProbeInconclusive.Because("It is not known whether pods can start on the Node %s, and Winch keeps "+
			"trying. The node must have room for a pod, and be able to pull %s: %v", p.record.Node, render.PauseImage, err)
	}
	now.backoff = now.backoff.Next(p.now, probePace)
	now.backoff.RetryAt = now.backoff.RetryAt.Add(time.Second)
}

// describeFailure says how a node failed on a revision, in the words of whatever failed.
func (p *pass) describeFailure(o *statemachine.Observation) string {
	if own := cmp.Or(p.proving.failure.Message, p.session.Failure().Message); own != "" {
		return hostspec.Text(own)
	}
	if !o.Node.Exists {
		return "Its Node was deleted before it was proved."
	}
	var waiting reason.Reason
	if o.Report != nil {
		waiting = o.Report.WaitingFor
	}
	detail := p.describe(cmp.Or(waiting, p.shown.reason))
	if ready := record.ReadyCondition(p.node); !o.Node.Ready {
		detail = "Its Node is not Ready: " + ready.Message
	}
	return hostspec.Text(fmt.Sprintf("It was not proved within %s. %s", p.proofLimit(), detail))
}
