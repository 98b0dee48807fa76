package monitoring

import (
	"context"
	"fmt"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/winch-operator/winch/internal/kube/upstream"
	"github.com/winch-operator/winch/internal/names"
)

// kindRetry is how often to look for a kind that the cluster lacks.
const kindRetry = time.Minute

// reconciler keeps the monitoring objects in the namespace for as long as it has the monitoring label.
type reconciler struct {
	// client is not cached: passes are rare, and a stale read would cost a needless write.
	client    client.Client
	cluster   client.Reader
	namespace string
	// watch starts a watch on a kind. That must wait until the kind is known to exist.
	watch   func(client.Object) error
	watched map[string]bool
}

func (r *reconciler) pass(ctx context.Context) (again time.Duration, err error) {
	if _, installed, err := upstream.Find(ctx, r.cluster, r.namespace); err != nil || installed {
		return 0, err
	}
	var namespace corev1.Namespace
	if err := r.client.Get(ctx, client.ObjectKey{Name: r.namespace}, &namespace); err != nil || namespace.DeletionTimestamp != nil {
		return 0, client.IgnoreNotFound(err)
	}
	follow := r.remove
	if enabled, _ := strconv.ParseBool(namespace.Labels[names.MonitoringLabel]); enabled {
		follow = r.ensure
	}
	wanted, err := objects(r.namespace)
	if err != nil {
		return 0, err
	}
	for _, object := range wanted {
		switch err := follow(ctx, object); {
		case meta.IsNoMatchError(err):
			again = kindRetry
		case err != nil:
			return 0, fmt.Errorf("%s %s: %w", object.kind, object.live.GetName(), err)
		}
	}
	return again, nil
}

func (r *reconciler) ensure(ctx context.Context, o object) error {
	// A watch logs and keeps the object that names its kind, so it gets one that is still empty.
	kind := o.live.DeepCopyObject().(client.Object)
	outcome, err := controllerutil.CreateOrPatch(ctx, r.client, o.live, func() error { o.mutate(); return nil })
	if err != nil {
		return err
	}
	if outcome != controllerutil.OperationResultNone {
		ctrl.LoggerFrom(ctx).Info("Monitoring object "+string(outcome), "kind", o.kind, "object", o.live.GetName())
	}
	if !r.watched[o.kind] {
		err = r.watch(kind)
		r.watched[o.kind] = err == nil
	}
	return err
}

func (r *reconciler) remove(ctx context.Context, o object) error {
	if err := r.client.Get(ctx, client.ObjectKeyFromObject(o.live), o.live); err != nil {
		return client.IgnoreNotFound(err)
	}
	if err := r.client.Delete(ctx, o.live); err != nil {
		return client.IgnoreNotFound(err)
	}
	ctrl.LoggerFrom(ctx).Info("Monitoring object deleted", "kind", o.kind, "object", o.live.GetName())
	return nil
}
