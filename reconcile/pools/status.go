package pools

import (
	"cmp"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winch-operator/winch/api/v1alpha1"
	"github.com/winch-operator/winch/internal/host/inventory"
	"github.com/winch-operator/winch/internal/host/ledger"
	"github.com/winch-operator/winch/internal/host/source"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/internal/spec/forecast"
	"github.com/winch-operator/winch/internal/spec/poolspec"
	"github.com/winch-operator/winch/statemachine"
)

// The reasons that only a pool has.
const (
	asExpected  reason.Reason = "AsExpected"
	rollingOut  reason.Reason = "RollingOut"
	unavailable reason.Reason = "HostsUnavailable"
)

// tally is what one pool's hosts add up to.
type tally struct {
	v1alpha1.WindowsPoolStatus
	// trouble needs an administrator. wait is the first that holds a host back, and working says that some host moves.
	trouble, wait reason.Cause
	working       bool
	// ageing says that a host has trouble which may still pass by itself.
	ageing bool
}

// tallyPools takes each revision from the very spec whose generation the status will name, so that a status is never
// Ready for a change that the rollout has yet to hear of.
func tallyPools(cluster *forecast.Cluster) map[string]*tally {
	pools := cluster.Pools()
	goals := pools.Goals(ledger.GoalOf(cluster.Fleet).Common)
	tallies := map[string]*tally{}
	for name, object := range cluster.Objects {
		t := &tally{trouble: pools.ByName[name].Problem}
		t.Revision = goals[name].Revision
		for _, circle := range cluster.Objects.Circles(object) {
			t.trouble = cmp.Or(t.trouble, reason.PoolInvalid.Because("%s", circle))
		}
		if halt, halted := cluster.Fleet.HaltOf(name); halted {
			t.trouble = cmp.Or(t.trouble, reason.RolloutHalted.Because("%s", halt.Message))
		}
		tallies[name] = t
	}
	for _, host := range cluster.Hosts {
		pool := pools.For(cluster.PoolNamedBy(host))
		if t := tallies[pool.Name]; t != nil && source.Of(host.Object).Fate(host.Record) == statemachine.Stays {
			t.add(host, pool)
		}
	}
	return tallies
}

func (t *tally) add(host inventory.Host, pool *poolspec.Pool) {
	count := func(counter *int32, holds bool) {
		if holds {
			*counter++
		}
	}
	node := host.NodeObject
	updated := t.Revision != "" && host.Revision == t.Revision && host.Unproved == "" && host.Pool == pool.Name &&
		node != nil && pool.Marked(node, host.Membership, source.Of(host.Object).NodeLabels())
	t.Hosts++
	count(&t.ReadyHosts, host.State == statemachine.Ready)
	count(&t.UpdatedHosts, updated)
	count(&t.UnavailableHosts, host.Joined() && !inventory.Serves(node))

	cause := host.Reason.Because("%s: %s", host.Name, cmp.Or(host.Message, string(host.Reason)))
	switch kind := host.Reason.Kind(); {
	case kind == reason.Trouble && time.Since(host.ReasonSince) >= host.Reason.Patience():
		t.trouble = cmp.Or(t.trouble, cause)
	case kind == reason.Trouble:
		t.ageing, t.working = true, true
	case updated && host.State == statemachine.Ready:
	case kind == reason.Wait:
		// Waiting for a turn says the least, since some other host is then the cause.
		if t.wait.Reason == "" || t.wait.Reason == reason.WaitingForSlot && host.Reason != reason.WaitingForSlot {
			t.wait = cause
		}
	default:
		t.working = true
	}
}

func (t *tally) write(pool *v1alpha1.WindowsPool) {
	conditions := pool.Status.Conditions
	pool.Status = t.WindowsPoolStatus
	pool.Status.ObservedGeneration, pool.Status.Conditions = pool.Generation, conditions
	set := func(kind string, holds bool, cause reason.Cause) {
		status := metav1.ConditionFalse
		if holds {
			status = metav1.ConditionTrue
		}
		meta.SetStatusCondition(&pool.Status.Conditions, metav1.Condition{
			Type: kind, Status: status, ObservedGeneration: pool.Generation, Reason: string(cause.Reason), Message: cause.Message,
		})
	}
	counts := fmt.Sprintf("%d of %d hosts are updated, and %d are Ready.", t.UpdatedHosts, t.Hosts, t.ReadyHosts)
	degraded, done := t.trouble.Reason != "", t.UpdatedHosts == t.Hosts && t.ReadyHosts == t.Hosts
	progress := reason.UpToDate.Because("%s", counts)
	switch {
	case done:
	case t.UpdatedHosts == t.Hosts:
		progress.Reason = unavailable
	case t.working:
		progress.Reason = rollingOut
	default:
		progress = cmp.Or(t.trouble, t.wait, rollingOut.Because("%s", counts))
	}
	held := !t.working && (degraded || t.wait.Reason == reason.PoolPaused || t.wait.Reason == reason.Paused)
	set(v1alpha1.Ready, done && !degraded, cmp.Or(t.trouble, progress))
	set(v1alpha1.Progressing, t.UpdatedHosts < t.Hosts && !held, progress)
	set(v1alpha1.Degraded, degraded, cmp.Or(t.trouble, reason.Cause{Reason: asExpected}))
}
