// Package runtimeclass keeps a RuntimeClass for each Windows release in the fleet, by which a pod finds a node that
// can run its image.
package runtimeclass

import (
	"context"
	"time"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/winch-operator/winch/internal/host/inventory"
	"github.com/winch-operator/winch/internal/kube/controllers"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/rules/machineset"
)

const managedBy = "app.kubernetes.io/managed-by"

// Setup adds the controller to a manager.
func Setup(mgr ctrl.Manager) error {
	relevant := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool { return buildOf(e.ObjectOld) != buildOf(e.ObjectNew) }}
	return controllers.Singleton(mgr, "runtimeclass", &nodev1.RuntimeClass{}).
		Watches(&corev1.Node{}, controllers.Enqueue, builder.WithPredicates(relevant)).
		Watches(&machinev1beta1.MachineSet{}, controllers.Enqueue, builder.WithPredicates(relevant)).
		Complete(controllers.Quiet(func(ctx context.Context) (time.Duration, error) { return 0, keepAll(ctx, mgr.GetClient()) }))
}

// buildOf gives the Windows build of a Node that is in a pool, or of the nodes that a MachineSet says it makes: a pod
// cannot grow a set from zero before its class exists.
func buildOf(object client.Object) string {
	if set, isSet := object.(*machinev1beta1.MachineSet); isSet && inventory.ManagedSet(set) {
		return machineset.CapacityLabels(set)[corev1.LabelWindowsBuild]
	}
	if _, isNode := object.(*corev1.Node); isNode && object.GetLabels()[names.PoolLabel] != "" {
		return object.GetLabels()[corev1.LabelWindowsBuild]
	}
	return ""
}

// keepAll deletes no class: pods name it, and its nodes may only be scaled to zero.
func keepAll(ctx context.Context, c client.Client) error {
	var nodes corev1.NodeList
	if err := c.List(ctx, &nodes, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	var machineSets machinev1beta1.MachineSetList
	if err := c.List(ctx, &machineSets, client.InNamespace(names.MachineAPINamespace), client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	builds := sets.New[string]()
	for i := range nodes.Items {
		builds.Insert(buildOf(&nodes.Items[i]))
	}
	for i := range machineSets.Items {
		builds.Insert(buildOf(&machineSets.Items[i]))
	}
	for release, build := range machineset.Builds {
		if !builds.Has(build) {
			continue
		}
		if err := keep(ctx, c, class(release, build)); err != nil {
			return err
		}
	}
	return nil
}

// keep leaves alone a class of that name which someone else has made.
func keep(ctx context.Context, c client.Client, wanted *nodev1.RuntimeClass) error {
	var stored nodev1.RuntimeClass
	err := c.Get(ctx, client.ObjectKeyFromObject(wanted), &stored)
	if apierrors.IsNotFound(err) {
		return c.Create(ctx, wanted)
	}
	if err != nil || stored.Labels[managedBy] != names.Operator || equality.Semantic.DeepEqual(stored.Scheduling, wanted.Scheduling) {
		return err
	}
	mended := stored.DeepCopy()
	mended.Scheduling = wanted.Scheduling
	return c.Patch(ctx, mended, client.MergeFrom(&stored))
}

func class(release, build string) *nodev1.RuntimeClass {
	return &nodev1.RuntimeClass{
		ObjectMeta: metav1.ObjectMeta{Name: "windows" + release, Labels: map[string]string{managedBy: names.Operator}},
		Handler:    names.RuntimeHandler,
		Scheduling: &nodev1.Scheduling{
			NodeSelector: map[string]string{corev1.LabelOSStable: string(corev1.Windows), corev1.LabelArchStable: "amd64", corev1.LabelWindowsBuild: build},
			Tolerations:  []corev1.Toleration{{Key: "os", Operator: corev1.TolerationOpEqual, Value: names.Windows, Effect: corev1.TaintEffectNoSchedule}},
		},
	}
}
