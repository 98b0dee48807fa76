package model

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/winch-operator/winch/internal/host/ledger"
	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/internal/rules/window"
	"github.com/winch-operator/winch/internal/spec/poolspec"
	"github.com/winch-operator/winch/internal/ssh/sshkey"
	"github.com/winch-operator/winch/reconcile/lifecycle"
	"github.com/winch-operator/winch/reconcile/target"
)

// never is the time between routine checks, which would hide a lost wake-up.
const never = 1000 * time.Hour

var (
	halfOpen, _ = window.Parse(fmt.Sprintf("*/%.0f * * * *", windowCycle.Minutes()), windowCycle/2)
	keys        = []sshkey.Named{{Hash: "key"}}
)

// operator runs the real lifecycle controller and ledger. It stands in for their work queues, and for the controllers
// that render the targets and store the ledger.
type operator struct {
	*world
	ctx        context.Context
	stop       context.CancelFunc
	ledger     *ledger.Ledger
	controller *lifecycle.Controller
	targets    map[string]*target.Target
	// statusDue and proofDue say that the rollout's controller and the target's have been woken.
	statusDue, proofDue bool
	// fuse, if positive, counts down, with each write, to the killing of this operator.
	fuse int
}

func (w *world) startOperator() {
	op := &operator{world: w, ledger: ledger.New(), targets: map[string]*target.Target{}}
	op.ctx, op.stop = context.WithCancel(logr.NewContext(context.Background(), logr.Discard()))
	api := &cluster{op: op}
	op.controller = lifecycle.New(lifecycle.Parts{
		Ledger: op.ledger, Targets: op, Certificates: op, Client: api, Live: api, Records: api, Pods: op, Events: api,
		Dial: op.dial, Clock: worldClock{w: w}, Background: op.background, CheckInterval: never,
	}, lifecycle.Options{Namespace: names.DefaultNamespace, ProbePods: w.probes, VerifyTimeout: verifyTimeout})
	w.operator = op
	w.say(nil, "an operator starts")
	op.ledger.OnHostChange(func(key record.Key) { w.hostNamed(key.Name).due = true })
	op.ledger.OnStatusChange(func() { op.statusDue = true })
	op.ledger.OnProofChange(func() { op.proofDue = true })
	members := map[record.Key]ledger.Member{}
	for _, h := range w.hosts {
		if h.due, h.timer = !h.gone, (time.Time{}); !h.gone {
			members[h.key] = ledger.MemberOf(h.object(), h.stored, h.nodeObject(), h.pool.name)
		}
	}
	w.fleet.Paused = w.paused
	op.ledger.Load(w.fleet, members)
	op.publish()
}

func (w *world) killOperator() {
	op := w.operator
	if op == nil {
		return
	}
	w.say(nil, "the operator is killed")
	op.stop()
	for _, h := range w.hosts {
		op.endCancelled(h)
	}
	w.operator = nil
	w.oracle.operatorLost()
	w.after(w.seconds(1, 70), w.startOperator)
}

// survives burns the fuse, and reports whether the operator is still alive.
func (op *operator) survives() bool {
	if op.fuse--; op.fuse == 0 {
		op.killOperator()
	}
	return op.operator == op
}

// write is one request to the API server. The operator may be killed before it has the answer.
func (op *operator) write(store func()) error {
	if op.operator == op {
		store()
		op.survives()
	}
	return op.ctx.Err()
}

func (op *operator) For(pool string) *target.Target { return op.targets[pool] }
func (*operator) Pending(record.Key) reason.Cause   { return reason.Cause{} }
func (*operator) OnChange(func(record.Key))         {}

func (op *operator) publish() {
	goal := ledger.Goal{Target: op.applied(), Pools: map[string]ledger.PoolGoal{}}
	for _, p := range op.pools {
		policy := ledger.Policy{MaxUnavailable: intstr.FromInt(p.budget), Paused: p.paused, Soak: p.soak}
		if p.percent {
			policy.MaxUnavailable = intstr.FromString(fmt.Sprint(p.budget, "%"))
		}
		if p.window {
			policy.Window = halfOpen
		}
		if p.after != nil {
			policy.After = []string{p.after.name}
		}
		goal.Pools[p.name] = ledger.PoolGoal{Policy: policy, Revision: p.target.name}

		proved := p.proved
		if proved.shared.payload != p.target.shared.payload {
			// An operator has only one payload.
			proved = revisionOf(p.target.shared, proved.own)
		}
		op.targets[p.name] = &target.Target{
			Core: op.render(p.target), ProvedCore: op.render(proved), Pool: poolspec.Pool{Name: p.name},
			Live: hostspec.Live{Keys: hostspec.Keys{Authorize: goal.Target.Live}}, Applied: goal.Target, Keys: keys,
		}
	}
	op.ledger.SetGoal(goal, op.now)
}

func (w *world) applied() record.Applied {
	return record.Applied{Live: strconv.Itoa(w.live), Agent: "agent", Key: keys[0].Hash}
}

func (w *world) render(r revision) *target.Core {
	w.revisions[r.name] = r
	return &target.Core{Spec: hostspec.Core{Revision: r.name}}
}

// work runs whatever has been woken, in any order, until nothing is.
func (op *operator) work() {
	for range 2000 {
		var next *host
		due := 0
		for _, h := range op.hosts {
			if h.due {
				if due++; op.oneIn(due) {
					next = h
				}
			}
		}
		switch {
		case op.operator != op:
			return
		case op.statusDue && op.oneIn(due+1):
			op.storeStatus()
		case op.proofDue:
			op.keepProvedSettings()
		case next != nil:
			op.pass(next)
		default:
			return
		}
	}
	op.oracle.fail("the operator wakes itself without end")
}

func (op *operator) pass(h *host) {
	h.due = false
	again, err := op.controller.Reconcile(op.ctx, h.key)
	if op.operator != op {
		return
	}
	if err != nil {
		op.oracle.fail("a pass over %s fails: %v", h.key.Name, err)
	}
	op.endCancelled(h)
	if h.stored.Reason == reason.WaitingForKubelet {
		op.beat(h)
	}
	if moment := op.now.Add(again); again == 0 || again > never/2 {
		h.timer = time.Time{}
	} else if !moment.Equal(h.timer) {
		h.timer = moment
		op.at(moment, func() { h.due = h.due || h.timer.Equal(moment) })
	}
}

func (op *operator) storeStatus() {
	// The operator may be killed just before this write as well as just after.
	if op.statusDue = false; !op.survives() {
		return
	}
	op.ledger.SetPaused(op.paused)
	status := op.ledger.Status()
	if op.readOnly {
		op.ledger.SaveFailed(reason.StateNotSaved.Because("The status cannot be written."))
	} else {
		news := op.log != nil && !assert.ObjectsAreEqual(op.fleet, status)
		if op.fleet = status; news {
			op.say(nil, "stores", status.Data()["rollout"])
		}
		if !op.survives() {
			return
		}
		op.ledger.Saved(status)
	}
	if nodes, due := op.ledger.CostsWanted(); due {
		costs := map[string]int{}
		for _, h := range op.hosts {
			if h.node.pods && slices.Contains(nodes, h.key.Name) {
				costs[h.key.Name] = 1
			}
		}
		op.ledger.SetCosts(costs)
	}
}

func (op *operator) keepProvedSettings() {
	op.proofDue = false
	status, news := op.ledger.Status(), false
	for _, p := range op.pools {
		if status.Pools[p.name].Proved == p.target.name && p.proved != p.target {
			p.proved, news = p.target, true
		}
	}
	if news {
		op.publish()
	}
}
