// Package byoh keeps one record for each entry of windows-instances. The lifecycle driver does the rest.
package byoh

import (
	"context"
	"errors"
	"maps"
	"net/netip"
	"slices"
	"time"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/kube/controllers"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/statemachine"
)

// writesAtOnce keeps the last entry of a long list from waiting on all before it.
const writesAtOnce = 16

type controller struct {
	namespace string
	client    client.Client
	live      client.Reader
	resolver  *resolver
}

// Setup adds the controller to a manager. Names are resolved by the DNS server at host:port, or else by the pod's own.
func Setup(mgr ctrl.Manager, namespace, dnsServer string) error {
	c := &controller{namespace: namespace, client: mgr.GetClient(), live: mgr.GetAPIReader(), resolver: newResolver(dnsServer)}
	return controllers.Singleton(mgr, "byoh", &corev1.ConfigMap{}, &machinev1beta1.Machine{}).
		WithEventFilter(predicate.Funcs{UpdateFunc: bearsOnList}).
		WatchesRawSource(source.Func(func(_ context.Context, queue controllers.Queue) error {
			c.resolver.changed = func() { queue.Add(reconcile.Request{}) }
			return nil
		})).
		Complete(controllers.Quiet(c.reconcile))
}

// bearsOnList passes over the stream of state changes, nearly all of which say nothing about who is who.
func bearsOnList(update event.UpdateEvent) bool {
	switch now := update.ObjectNew.(type) {
	case *corev1.ConfigMap:
		before := update.ObjectOld.(*corev1.ConfigMap)
		return now.Name == names.InstanceList || !maps.Equal(now.Data, before.Data) || record.Read(now).Node != record.Read(before).Node || record.Restored(now)
	case *machinev1beta1.Machine:
		before := update.ObjectOld.(*machinev1beta1.Machine)
		return !slices.Equal(now.Status.Addresses, before.Status.Addresses) || record.ManagedMachine(now) != record.ManagedMachine(before)
	default:
		return true
	}
}

func (c *controller) reconcile(ctx context.Context) (time.Duration, error) {
	changes, err := c.plan(ctx, c.client)
	if err == nil && slices.ContainsFunc(changes, func(h *known) bool { return h.wanted.Standing == record.Unlisted }) {
		// Nothing is taken out of the cluster on the word of a cache.
		changes, err = c.plan(ctx, c.live)
	}
	if err != nil {
		return 0, err
	}
	var group errgroup.Group
	group.SetLimit(writesAtOnce)
	failures := make([]error, len(changes))
	for i, host := range changes {
		group.Go(func() error {
			failures[i] = c.write(ctx, host)
			return nil
		})
	}
	_ = group.Wait()
	return c.resolver.nextLookup(), errors.Join(failures...)
}

// plan gives the records that have to be written.
func (c *controller) plan(ctx context.Context, reader client.Reader) ([]*known, error) {
	objects, err := record.Objects(ctx, reader, c.namespace)
	if err != nil {
		return nil, err
	}
	var nodes corev1.NodeList
	if err := c.client.List(ctx, &nodes, client.MatchingLabels{corev1.LabelOSStable: string(corev1.Windows)}, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	m := matcher{machines: map[netip.Addr]string{}}
	for i := range nodes.Items {
		m.nodeAddresses = append(m.nodeAddresses, record.InternalIPs(nodes.Items[i].Status.Addresses)...)
	}
	for _, object := range objects {
		switch object := object.(type) {
		case *machinev1beta1.Machine:
			for _, address := range record.InternalIPs(object.Status.Addresses) {
				m.machines[address] = object.Name
			}
		case *corev1.ConfigMap:
			stored, listed := record.Read(object), record.ReadListed(object)
			m.hosts = append(m.hosts, &known{
				name: object.Name, configMap: object, wanted: listed, addresses: stored.Addresses,
				claimed: stored.Node != "", deleting: stored.State == statemachine.Deleting,
			})
		}
	}
	var list corev1.ConfigMap
	err = reader.Get(ctx, client.ObjectKey{Namespace: c.namespace, Name: names.InstanceList}, &list)
	if client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	entries, unusable := c.entries(ctx, &list, err == nil)
	if unusable != (reason.Cause{}) {
		m.keepAll(unusable)
	} else {
		m.match(entries)
	}
	return slices.DeleteFunc(m.hosts, func(h *known) bool {
		return h.configMap != nil && record.ReadListed(h.configMap) == h.wanted && !record.Restored(h.configMap)
	}), nil
}

func (c *controller) write(ctx context.Context, host *known) error {
	if host.configMap == nil {
		return controllers.IgnoreTerminating(c.client.Create(ctx, &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Namespace: c.namespace, Name: host.name, Labels: map[string]string{names.RecordLabel: "true"}},
			Data:       host.wanted.Data(),
		}))
	}
	changed := host.configMap.DeepCopy()
	changed.Data = host.wanted.Data()
	if record.Restored(changed) {
		// This hands it to the driver as a new record. A request from the time of the backup must not drain the node.
		delete(changed.Annotations, names.Memory)
		delete(changed.Annotations, names.RebootRequired)
	}
	if err := c.client.Patch(ctx, changed, client.MergeFromWithOptions(host.configMap, client.MergeFromWithOptimisticLock{})); err != nil {
		return err
	}
	log.FromContext(ctx).Info("Entry changed", "host", record.Key{Listed: true, Name: host.name}.String(),
		"entry", host.wanted.Entry, "standing", host.wanted.Standing)
	return nil
}
