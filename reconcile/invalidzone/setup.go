package invalidzone

import (
	"context"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	appsv1 "k8s.io/api/apps/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/kube/controllers"
	"github.com/winch-operator/winch/internal/kube/notice"
	"github.com/winch-operator/winch/internal/rules/machineset"
)

// Setup adds the controller. Machine API has the grace period in which to give a new Machine a phase.
func Setup(mgr ctrl.Manager, namespace string, gracePeriod time.Duration) error {
	r := &reconciler{
		client: mgr.GetClient(), notices: notice.NewRecorder(mgr.GetClient(), mgr.GetAPIReader()),
		namespace: namespace, gracePeriod: gracePeriod, now: time.Now,
	}
	all := handler.EnqueueRequestsFromMapFunc(r.candidates)
	return ctrl.NewControllerManagedBy(mgr).Named("doomed").
		WithOptions(controller.Options{RateLimiter: controllers.Backoff[reconcile.Request]()}).
		For(&machinev1beta1.Machine{}, builder.WithPredicates(predicate.NewPredicateFuncs(func(machine client.Object) bool {
			return candidate(machine.(*machinev1beta1.Machine))
		}))).
		Watches(&machinev1beta1.MachineSet{}, all, builder.WithPredicates(predicate.AnnotationChangedPredicate{})).
		Watches(&configv1.Infrastructure{}, all).
		// The one Deployment in the cache is upstream's.
		Watches(&appsv1.Deployment{}, all).
		Complete(controllers.QuietEach(r.pass))
}

func candidate(machine *machinev1beta1.Machine) bool {
	return record.ManagedMachine(machine) && !machineset.HasInstance(machine)
}

func (r *reconciler) candidates(ctx context.Context, _ client.Object) []reconcile.Request {
	var machines machinev1beta1.MachineList
	if err := r.client.List(ctx, &machines, client.UnsafeDisableDeepCopy); err != nil && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "Cannot list Machines")
	}
	var requests []reconcile.Request
	for i := range machines.Items {
		if machine := &machines.Items[i]; candidate(machine) {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(machine)})
		}
	}
	return requests
}
