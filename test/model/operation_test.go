package model

import (
	"context"
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"slices"
	"time"

	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/kube/drain"
	"github.com/winch-operator/winch/internal/kube/probe"
	"github.com/winch-operator/winch/internal/ssh/remote"
	"github.com/winch-operator/winch/reconcile/lifecycle"
	"github.com/winch-operator/winch/reconcile/lifecycle/session"
)

// retryTime is the pace at which a pod or an administrator tries again.
const retryTime = 7 * time.Second

var (
	errNoAnswer, errRefused = errors.New("no answer"), errors.New("refused")

	hostKey, _ = ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	pin        = base64.StdEncoding.EncodeToString(hostKey.Marshal())
	closed     = make(chan struct{})
)

func init() { close(closed) }

func (op *operator) dial(ctx context.Context, to remote.Target, _ ssh.Signer) (session.Connection, error) {
	h := op.hosts[slices.IndexFunc(op.hosts, func(h *host) bool { return h.address == to.Address.Addr() })]
	if err := op.wait(ctx, op.seconds(1, 2)); err != nil {
		return nil, err
	}
	if !h.on || h.unreachable {
		return nil, errNoAnswer
	}
	return &connection{op: op, h: h, boots: h.boots}, nil
}

type connection struct {
	// Uploads come with the request that needs them.
	session.Connection
	op *operator
	h  *host
	// boots is that of the host when the connection was made.
	boots int
}

func (*connection) HostKey() ssh.PublicKey      { return hostKey }
func (*connection) Leave(context.Context) error { return nil }
func (*connection) Close()                      {}

func (c *connection) Closed() <-chan struct{} {
	if !c.h.on || c.h.unreachable || c.h.boots != c.boots {
		return closed
	}
	return nil
}

// Run has the agent obey a moment after the request is sent. One that is cancelled may have arrived all the same.
func (c *connection) Run(ctx context.Context, _ remote.Source, sent hostspec.Request) (hostspec.Status, error) {
	if ctx.Err() != nil {
		return hostspec.Status{}, ctx.Err()
	}
	op, h := c.op, c.h
	r := op.requestOf(sent)
	if op.log != nil {
		op.say(h, "  is sent", r)
	}
	op.oracle.sent(h, r)
	if r.Drained || r.Rejoin || h.accepts(r) {
		h.orders, h.checked = h.orders+1, r.Drained
		defer func() { h.orders, h.checked = h.orders-1, false }()
	}
	if err := op.wait(ctx, op.seconds(1, 2)); err != nil && op.oneIn(2) {
		return hostspec.Status{}, err
	}
	if c.Closed() != nil {
		return hostspec.Status{}, remote.ErrCut
	}
	status := op.obey(h, r)
	if r.Verb == hostspec.Patch && status.Patch.Working() && r.Patience > 0 {
		// The agent answers at the next stage.
		_ = op.wait(ctx, min(r.Patience, h.stageEnds.Sub(op.now)+time.Second))
		status = h.status(r)
	}
	if c.Closed() != nil {
		return hostspec.Status{}, remote.ErrCut
	}
	return status, ctx.Err()
}

type nodeDrain struct {
	op *operator
	h  *host
}

func (op *operator) NewDrain(node string) lifecycle.Drain { return nodeDrain{op, op.hostNamed(node)} }

// Run's answer takes a moment to arrive, in which another pod may be bound.
func (d nodeDrain) Run(ctx context.Context, _ bool) error {
	op, h := d.op, d.h
	if err := op.wait(ctx, time.Second); err != nil {
		return err
	}
	if h.node.pods && h.blocked {
		return &drain.BlockedError{ByBudget: true}
	}
	if h.node.pods {
		op.say(h, "  is drained")
		op.oracle.evicting(h)
		h.node.pods = false
	}
	return op.wait(ctx, op.seconds(0, 1))
}

func (d nodeDrain) Check(context.Context, bool) error {
	if d.h.node.pods {
		d.op.oracle.latePodFound(d.h)
		return drain.ErrNotEmpty
	}
	return nil
}

func (op *operator) Probe(ctx context.Context, node *corev1.Node) error {
	h, deadline := op.hostNamed(node.Name), op.now.Add(verifyTimeout)
	for pause := op.seconds(1, 2); op.now.Before(deadline); pause = retryTime {
		switch err := op.wait(ctx, pause); {
		case err != nil:
			return err
		case op.refusing:
			op.oracle.probeRefused(h)
			return errRefused
		case !h.kubeletReports() || h.starting || !h.node.exists:
		case h.core.has(noPods), op.brokenByUpdate(h):
			return probe.ErrFailed
		default:
			op.say(h, "  starts a probe pod")
			op.oracle.podStarted(h)
			return nil
		}
	}
	return context.DeadlineExceeded
}
