package fleet

import (
	"context"
	"errors"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/discovery"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/kube/controllers"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/spec/snapshot"
)

// refreshInterval is how soon the things that cannot be watched are read again: the API server's version, a
// payload that did not load, and the clock of the maintenance window.
const refreshInterval = 20 * time.Second

// controller keeps the fleet's target and ConfigMap up to date.
type controller struct {
	*Fleet
	live    client.Reader
	sources sources
}

// Setup adds the controller to a manager and gives the fleet that it keeps.
func Setup(mgr ctrl.Manager, options Options) (*Fleet, error) {
	server, err := discovery.NewDiscoveryClientForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	c := &controller{
		Fleet:   &Fleet{options: options, client: mgr.GetClient(), hosts: map[record.Key]Host{}, waiting: sets.New[record.Key]()},
		live:    mgr.GetAPIReader(),
		sources: sources{options: options, reader: mgr.GetClient(), files: files{server: server}},
	}
	inputs := append(snapshot.Inputs(), &corev1.Secret{}, &corev1.ConfigMap{})
	return c.Fleet, controllers.Singleton(mgr, "fleet", inputs...).WithEventFilter(notRecord).Complete(controllers.Quiet(c.reconcile))
}

// notRecord keeps the many writes to listed hosts' records from recomputing the target.
var notRecord = predicate.NewPredicateFuncs(func(object client.Object) bool {
	return object.GetLabels()[names.RecordLabel] == ""
})

func (c *controller) reconcile(ctx context.Context) (time.Duration, error) {
	configMap := c.configMap()
	if err := c.client.Get(ctx, client.ObjectKeyFromObject(configMap), configMap); client.IgnoreNotFound(err) != nil {
		return 0, err
	}
	target, err := c.sources.target(ctx, record.ReadFleet(configMap).Paused)
	if errors.Is(err, errKeyNotSaved) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	resume := record.SwitchedOn(configMap, names.Resume)
	if err := c.publish(ctx, target, configMap, resume); err != nil {
		return 0, err
	}
	if resume {
		before := configMap.DeepCopy()
		delete(configMap.Annotations, names.Resume)
		if err := c.client.Patch(ctx, configMap, client.MergeFrom(before)); err != nil {
			return 0, err
		}
	}
	return refreshInterval, nil
}

// publish stores a target and then lets the hosts see it.
func (c *controller) publish(ctx context.Context, target *Target, stored *corev1.ConfigMap, resume bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.target == nil {
		if err := c.load(ctx, stored); err != nil {
			return err
		}
	}
	before := c.status
	status := before.WithTarget(target.Applied, resume)
	status.KubeletVersion = target.kubeletVersion
	problem := target.Problem()
	status.ProblemReason, status.ProblemMessage = string(problem.Reason), problem.Message
	status = c.reviewed(status)
	if err := c.save(ctx, status); err != nil {
		return err
	}
	if maps.Equal(before.Data(), status.Data()) && !status.StoredIn(stored) {
		// It was edited or deleted, unless the cache only lags behind our last write.
		if err := c.repair(ctx); err != nil {
			return err
		}
	}
	if status.ProblemMessage != before.ProblemMessage {
		log.FromContext(ctx).Info("Fleet condition changed", "reason", status.ProblemReason, "detail", status.ProblemMessage)
	}
	if !target.equal(c.target) {
		c.target = target
		c.wakeAll()
	}
	c.wakeWaiting()
	return nil
}

func (c *controller) repair(ctx context.Context) error {
	live := c.configMap()
	if err := c.live.Get(ctx, client.ObjectKeyFromObject(live), live); client.IgnoreNotFound(err) != nil {
		return err
	}
	if c.status.StoredIn(live) {
		return nil
	}
	return c.write(ctx, c.status)
}

// load fills the ledger from the API server itself: the cache may not yet show the last leader's last write.
func (c *controller) load(ctx context.Context, stored *corev1.ConfigMap) error {
	if err := c.live.Get(ctx, client.ObjectKeyFromObject(stored), stored); client.IgnoreNotFound(err) != nil {
		return err
	}
	objects, err := record.Objects(ctx, c.live, c.options.Namespace)
	if err != nil {
		return err
	}
	c.status = record.ReadFleet(stored)
	for _, object := range objects {
		key, _ := record.KeyOf(object)
		stored := record.Read(object)
		node, err := record.Node(ctx, c.client, stored.Node)
		if err != nil {
			return err
		}
		c.hosts[key] = Entry(object, stored, node)
	}
	return nil
}
