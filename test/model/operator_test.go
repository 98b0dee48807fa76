package model

import (
	"fmt"
	"slices"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/winch-operator/winch/internal/host/ledger"
	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/internal/rules/window"
)

var halfOpen, _ = window.Parse(fmt.Sprintf("*/%.0f * * * *", windowCycle.Minutes()), windowCycle/2)

// operator stands in for the controllers around the ledger, and for their work queues.
type operator struct {
	*world
	ledger *ledger.Ledger
	// passes are in the order of the world's hosts.
	passes []*pass
	// statusDue and proofDue say that the rollout's controller and the target's have been woken.
	statusDue, proofDue bool
	// fuse, if positive, counts down, with each write, to the killing of this operator.
	fuse int
}

func (w *world) startOperator() {
	op := &operator{world: w, ledger: ledger.New()}
	w.operator = op
	w.say(nil, "an operator starts")
	op.ledger.OnHostChange(func(key record.Key) {
		op.passes[slices.IndexFunc(w.hosts, func(h *host) bool { return h.key == key })].due = true
	})
	op.ledger.OnStatusChange(func() { op.statusDue = true })
	op.ledger.OnProofChange(func() { op.proofDue = true })
	members := map[record.Key]ledger.Member{}
	for _, h := range w.hosts {
		if p := op.track(h); !h.gone {
			members[h.key] = p.member(h.stored.Progress)
		}
	}
	w.fleet.Paused = w.paused
	op.ledger.Load(w.fleet, members)
	op.publish()
}

func (w *world) killOperator() {
	if w.operator == nil {
		return
	}
	w.say(nil, "the operator is killed")
	for _, p := range w.operator.passes {
		p.disconnect()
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

func (op *operator) track(h *host) *pass {
	p := &pass{operator: op, h: h, record: h.stored, due: !h.gone}
	op.passes = append(op.passes, p)
	return p
}

func (op *operator) changed(h *host) {
	p := op.passes[slices.Index(op.hosts, h)]
	p.due, p.object = true, nil
}

func (op *operator) publish() {
	goal := ledger.Goal{Pools: map[string]ledger.PoolGoal{}}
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
	}
	op.ledger.SetGoal(goal, op.now)
}

// work runs whatever has been woken, in any order, until nothing is.
func (op *operator) work() {
	for range 2000 {
		var next *pass
		due := 0
		for _, p := range op.passes {
			if p.due {
				if due++; op.oneIn(due) {
					next = p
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
			next.run()
		default:
			return
		}
	}
	op.oracle.fail("the operator wakes itself without end")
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

// joinCore has a pool's last proved settings, and the only payload there is.
func (op *operator) joinCore(p *pool) revision {
	switch {
	case op.ledger.JoinsOnTarget(p.name):
		return p.target
	case p.proved.shared.payload != p.target.shared.payload:
		return revisionOf(p.target.shared, p.proved.own)
	default:
		return p.proved
	}
}

func (op *operator) later(moment time.Time, do func()) {
	op.at(moment, func() {
		if op.operator == op {
			do()
		}
	})
}
