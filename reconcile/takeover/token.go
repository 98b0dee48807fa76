package takeover

import (
	"context"
	"slices"
	"time"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/kube/controllers"
	"github.com/winch-operator/winch/internal/kube/upstream"
	"github.com/winch-operator/winch/internal/names"
)

type revoker struct {
	client    client.Client
	namespace string
}

// setupToken deletes the token that upstream gave to all its hosts, once Winch has adopted every Windows node. Until
// then a host needs it to bring its services up after a boot.
func setupToken(mgr ctrl.Manager, namespace string) error {
	return controllers.Singleton(mgr, "upstreamtoken",
		&corev1.Secret{}, &appsv1.Deployment{}, &corev1.Node{}, &machinev1beta1.Machine{}, &corev1.ConfigMap{},
	).Complete(controllers.Quiet(revoker{mgr.GetClient(), namespace}.reconcile))
}

func (r revoker) reconcile(ctx context.Context) (time.Duration, error) {
	var token corev1.Secret
	if err := r.client.Get(ctx, client.ObjectKey{Namespace: r.namespace, Name: names.UpstreamDaemon}, &token); err != nil {
		return 0, client.IgnoreNotFound(err)
	}
	if _, installed, err := upstream.Find(ctx, r.client, r.namespace); installed || err != nil {
		return 0, err
	}
	if done, err := r.allAdopted(ctx); !done || err != nil {
		return 0, err
	}
	if err := r.client.Delete(ctx, &token); err != nil {
		return 0, client.IgnoreNotFound(err)
	}
	log.FromContext(ctx).Info("Deleted upstream's shared token", "secret", token.Name)
	return 0, nil
}

func (r revoker) allAdopted(ctx context.Context) (bool, error) {
	objects, err := record.Objects(ctx, r.client, r.namespace)
	if err != nil {
		return false, err
	}
	adopted := sets.New[string]()
	for _, object := range objects {
		if host := record.Read(object); host.Applied.Spec != "" {
			adopted.Insert(host.Node)
		}
	}
	var nodes corev1.NodeList
	err = r.client.List(ctx, &nodes, client.UnsafeDisableDeepCopy)
	return !slices.ContainsFunc(nodes.Items, func(node corev1.Node) bool { return record.WindowsNode(&node) && !adopted.Has(node.Name) }), err
}
