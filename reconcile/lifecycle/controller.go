// Package lifecycle drives each host, Machine or listed, through the state machine. It is the only controller that
// talks to hosts; the relay of logs only reads.
//
// One pass (pass.go) takes in what has happened (results.go), observes the host (observe.go), asks statemachine.Next
// for a step, stores the step (store.go) and takes its action (act.go). Work on the host runs in the background, in
// the host's session, and its end asks for the next pass.
package lifecycle

import (
	"context"
	"net/netip"
	"sync"
	"time"

	"github.com/go-logr/logr"
	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/winch-operator/winch/internal/host/ledger"
	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/kube/controllers"
	"github.com/winch-operator/winch/internal/kube/notice"
	"github.com/winch-operator/winch/internal/kube/prepull"
	"github.com/winch-operator/winch/internal/ssh/remote"
	"github.com/winch-operator/winch/reconcile/lifecycle/session"
)

const (
	// workers only ever wait on the API server.
	workers = 16
	// busyHosts are worked on at once, besides those that have taken longer than busyTime.
	busyHosts, busyTime = 48, 20 * time.Second
	// recordRebuildTime is how long a listed host keeps its line in the ledger when someone deletes its record.
	recordRebuildTime = 5 * time.Second
)

// Options are the administrator's settings.
type Options struct {
	Namespace string
	SSHPort   uint16
	// HostCIDRs, when set, are the only addresses that are dialled.
	HostCIDRs []netip.Prefix
	// ProbePods says that a node is proved by a pod, and not by its condition alone.
	ProbePods bool
	// VerifyTimeout is how long a changed node has to be proved.
	VerifyTimeout time.Duration
}

// Controller reconciles hosts.
type Controller struct {
	Parts
	options Options
	notices *notice.Recorder
	logins  *remote.Queue

	mu      sync.Mutex
	tracked map[record.Key]*tracked

	bootstraps
}

// New gives a controller that makes a pass whenever Reconcile is called.
func New(parts Parts, options Options) *Controller {
	return &Controller{
		Parts: parts, options: options, notices: notice.NewRecorder(parts.Client, parts.Live),
		logins: remote.NewQueue(busyHosts, busyTime), tracked: map[record.Key]*tracked{},
	}
}

// Setup adds the controller to a manager.
func Setup(mgr ctrl.Manager, hosts *ledger.Ledger, targets Targets, certificates Certificates, options Options) (*Controller, error) {
	live, err := client.NewWithWatch(mgr.GetConfig(), client.Options{Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), HTTPClient: mgr.GetHTTPClient()})
	if err != nil {
		return nil, err
	}
	c := New(Parts{
		Ledger: hosts, Targets: targets, Certificates: certificates, Client: mgr.GetClient(), Live: live,
		Records: annotatedRecords{record.Store{Client: mgr.GetClient(), Live: live, Namespace: options.Namespace}},
		Pods:    livePods{live, options.Namespace}, Events: notice.Sender{Client: mgr.GetClient(), Log: mgr.GetLogger()},
		Dial: session.SSH, Clock: clock.RealClock{}, CheckInterval: checkInterval,
	}, options)
	if err := prepull.Index(mgr.GetFieldIndexer()); err != nil {
		return nil, err
	}
	logger := mgr.GetLogger().WithName("lifecycle")
	return c, builder.TypedControllerManagedBy[record.Key](mgr).Named("lifecycle").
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
		Watches(&corev1.Node{}, handler.TypedEnqueueRequestsFromMapFunc(c.ownerKey)).
		Watches(&corev1.Pod{}, handler.TypedEnqueueRequestsFromMapFunc(c.pullerKey)).
		Watches(&machinev1beta1.MachineSet{}, handler.TypedEnqueueRequestsFromMapFunc(c.machineKeys), builder.WithPredicates(predicate.LabelChangedPredicate{})).
		WatchesRawSource(source.TypedFunc[record.Key](func(_ context.Context, queue workqueue.TypedRateLimitingInterface[record.Key]) error {
			c.Background = func(host record.Key, operation func()) {
				go func() {
					operation()
					queue.Add(host)
				}()
			}
			hosts.OnHostChange(queue.Add)
			certificates.OnChange(queue.Add)
			return nil
		})).
		Complete(controllers.QuietEach(c.Reconcile))
}

func ownKey(_ context.Context, object client.Object) []record.Key {
	if key, ok := record.KeyOf(object); ok {
		return []record.Key{key}
	}
	if key, ok := record.CopyOf(object); ok {
		return []record.Key{key}
	}
	return nil
}

func (c *Controller) ownerKey(_ context.Context, node client.Object) []record.Key {
	if key, ok := c.Ledger.Owner(node.GetName()); ok {
		return []record.Key{key}
	}
	return nil
}

// Reconcile makes one pass over a host, and says how soon it wants another. It never waits on the host.
func (c *Controller) Reconcile(ctx context.Context, key record.Key) (time.Duration, error) {
	if !c.Ledger.Ready(key) {
		return 0, nil
	}
	object, err := key.Get(ctx, c.Client, c.options.Namespace)
	if client.IgnoreNotFound(err) != nil {
		return 0, err
	}
	if err != nil {
		return c.untrack(key), key.DeleteCopy(ctx, c.Client, c.options.Namespace)
	}
	if _, ours := record.KeyOf(object); !ours {
		return c.untrack(key), nil
	}
	p, err := c.newPass(ctx, key, object)
	if p == nil || err != nil {
		return 0, err
	}
	err = p.run(ctx)
	c.setBootstrapping(key, p.tracked)
	return p.again, err
}

// track gives what this process knows of the host that an object stands for.
func (c *Controller) track(key record.Key, object client.Object) *tracked {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := c.tracked[key]
	if t != nil && t.uid == object.GetUID() {
		t.lostAt = time.Time{}
		return t
	}
	if t != nil {
		t.session.Disconnect()
	}
	t = &tracked{uid: object.GetUID(), session: session.New(c.Dial, c.Clock, func(operation func()) { c.Background(key, operation) })}
	t.scheduleCheck(c.Clock.Now(), c.CheckInterval)
	c.tracked[key] = t
	return t
}

// untrack is for a host whose record is gone. It says how soon to look again, if the record is expected back.
func (c *Controller) untrack(key record.Key) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := c.Clock.Now()
	if t := c.tracked[key]; t != nil {
		t.session.Disconnect()
		c.setBootstrapping(key, t)
		if t.lostAt.IsZero() {
			t.lostAt = now
		}
		if left := recordRebuildTime - now.Sub(t.lostAt); key.Listed && !t.released && left > 0 {
			return left
		}
	}
	delete(c.tracked, key)
	c.Ledger.Remove(key, now)
	return 0
}
