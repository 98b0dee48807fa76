// Package lifecycle drives each host, Machine or listed, through the state machine. It is the only controller that
// talks to hosts.
//
// One pass (host.advance) learns what has happened (learn.go), observes the host (observe.go), asks
// statemachine.Next for a step, stores the step (store.go) and takes its action (act.go). Work on the host itself
// runs in the background (dial.go, errand.go), and its end (outcome.go) asks for the next pass.
package lifecycle

import (
	"context"
	"net/netip"
	"sync"
	"time"

	"github.com/go-logr/logr"
	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/kube/controllers"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/reconcile/fleet"
)

const (
	// workers only ever wait on the API server.
	workers = 16
	// recordRebuildTime is how long a listed host keeps its slot when someone deletes its record.
	recordRebuildTime = 5 * time.Second
)

// Options are the administrator's settings.
type Options struct {
	Namespace string
	SSHPort   uint16
	// HostCIDRs, when set, are the only addresses that are dialled.
	HostCIDRs []netip.Prefix
}

// Driver reconciles hosts.
type Driver struct {
	options Options
	fleet   *fleet.Fleet
	client  client.Client
	// live bypasses the cache, which holds no pods.
	live   client.WithWatch
	events events.EventRecorder
	queue  workqueue.TypedRateLimitingInterface[record.Key]

	mu       sync.Mutex
	sessions map[record.Key]*session

	bootstraps
}

// Setup adds the driver to a manager.
func Setup(mgr ctrl.Manager, hosts *fleet.Fleet, options Options) (*Driver, error) {
	live, err := client.NewWithWatch(mgr.GetConfig(), client.Options{Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), HTTPClient: mgr.GetHTTPClient()})
	if err != nil {
		return nil, err
	}
	d := &Driver{
		options: options, fleet: hosts, client: mgr.GetClient(), live: live,
		events: mgr.GetEventRecorder(names.Operator), sessions: map[record.Key]*session{},
		bootstraps: bootstraps{inNeed: map[record.Key]time.Time{}},
	}
	logger := mgr.GetLogger().WithName("lifecycle")
	return d, builder.TypedControllerManagedBy[record.Key](mgr).Named("lifecycle").
		WithOptions(controller.TypedOptions[record.Key]{
			MaxConcurrentReconciles: workers, RateLimiter: controllers.Backoff[record.Key](),
			LogConstructor: func(key *record.Key) logr.Logger {
				if key == nil {
					return logger
				}
				return logger.WithValues("host", key.String())
			},
		}).
		Watches(&machinev1beta1.Machine{}, handler.TypedEnqueueRequestsFromMapFunc(ownKey)).
		Watches(&corev1.ConfigMap{}, handler.TypedEnqueueRequestsFromMapFunc(ownKey)).
		Watches(&corev1.Node{}, handler.TypedEnqueueRequestsFromMapFunc(d.ownerKey)).
		WatchesRawSource(source.TypedFunc[record.Key](func(_ context.Context, queue workqueue.TypedRateLimitingInterface[record.Key]) error {
			d.queue = queue
			hosts.OnChange(queue.Add)
			return nil
		})).
		Complete(controllers.QuietEach(d.pass))
}

func ownKey(_ context.Context, object client.Object) []record.Key {
	if key, ok := record.KeyOf(object); ok {
		return []record.Key{key}
	}
	return nil
}

func (d *Driver) ownerKey(_ context.Context, node client.Object) []record.Key {
	if key, ok := d.fleet.Owner(node.GetName()); ok {
		return []record.Key{key}
	}
	return nil
}

// pass makes one pass over a host. It never waits on the host.
func (d *Driver) pass(ctx context.Context, key record.Key) (time.Duration, error) {
	target := d.fleet.Target(key)
	if target == nil {
		return 0, nil
	}
	h, err := d.read(ctx, key, target)
	if err != nil {
		return 0, err
	}
	if h == nil {
		if d.endSession(key) {
			return recordRebuildTime, nil
		}
		return 0, d.fleet.Remove(ctx, key)
	}
	if h.unvetted() || h.session.released || h.session.aheadOf(h.object, h.node) {
		// The watch will bring the write that is due, and with it the next pass.
		return 0, nil
	}
	if err := h.advance(ctx); err != nil {
		return 0, err
	}
	return h.again, nil
}

func (d *Driver) sessionOf(key record.Key, object client.Object) *session {
	d.mu.Lock()
	defer d.mu.Unlock()
	s := d.sessions[key]
	if s != nil && s.uid == object.GetUID() {
		return s
	}
	if s != nil {
		s.rest()
	}
	s = newSession(object.GetUID(), func() { d.queue.Add(key) })
	d.sessions[key] = s
	return s
}

// endSession reports whether the host is expected back, and so should keep its place in the ledger for now.
func (d *Driver) endSession(key record.Key) (expected bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	s, ok := d.sessions[key]
	if !ok {
		return false
	}
	s.rest()
	d.setBootstrapping(key, s)
	if s.lostAt.IsZero() {
		s.lostAt = time.Now()
	}
	if key.Listed && !s.released && time.Since(s.lostAt) < recordRebuildTime {
		return true
	}
	delete(d.sessions, key)
	return false
}
