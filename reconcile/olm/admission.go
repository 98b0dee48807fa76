package olm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/winch-operator/winch/internal/kube/controllers"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/manifests"
)

// OLM's labels on the ClusterRoles that it makes for a ClusterServiceVersion, and deletes with it.
const (
	ownerLabel          = "olm.owner"
	ownerNamespaceLabel = "olm.owner.namespace"
)

// managedByLabel lets an administrator find all that the operator has applied.
const managedByLabel = "app.kubernetes.io/managed-by"

var clusterRole = rbacv1.SchemeGroupVersion.WithKind("ClusterRole")

// admission keeps the webhook configuration and the admission policies.
type admission struct {
	client  client.Writer
	roles   client.Reader
	objects []*unstructured.Unstructured
}

func setupAdmission(mgr ctrl.Manager, namespace string) error {
	objects, err := manifests.Admission(namespace)
	if err != nil {
		return err
	}
	roles, err := cache.New(mgr.GetConfig(), cache.Options{
		Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), HTTPClient: mgr.GetHTTPClient(),
		DefaultLabelSelector: labels.SelectorFromSet(labels.Set{ownerNamespaceLabel: namespace}),
	})
	if err != nil {
		return err
	}
	if err := mgr.Add(roles); err != nil {
		return err
	}
	role := &metav1.PartialObjectMetadata{}
	role.SetGroupVersionKind(clusterRole)
	builder := controllers.Singleton(mgr, "olm-admission").WatchesRawSource(source.Kind[client.Object](roles, role, controllers.Enqueue))
	for _, object := range objects {
		builder = builder.WatchesMetadata(object, controllers.Enqueue)
	}
	return builder.Complete(controllers.Quiet((&admission{client: mgr.GetClient(), roles: roles, objects: objects}).reconcile))
}

func (a *admission) reconcile(ctx context.Context) (time.Duration, error) {
	owners, err := a.owners(ctx)
	if err != nil {
		return 0, err
	}
	if len(owners) == 0 {
		// Without an owner, a webhook that fails closed would outlive the operator.
		log.FromContext(ctx).Info("OLM has no ClusterRole for Winch, so the webhook configuration and the policies are not applied")
		return 0, nil
	}
	for _, object := range a.objects {
		owned := object.DeepCopy()
		owned.SetOwnerReferences(owners)
		owned.SetLabels(labels.Merge(owned.GetLabels(), labels.Set{managedByLabel: names.Operator}))
		if err := a.client.Apply(ctx, client.ApplyConfigurationFromUnstructured(owned), client.FieldOwner(names.Operator), client.ForceOwnership); err != nil {
			return 0, fmt.Errorf("applying %s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	return 0, nil
}

// owners gives the ClusterRoles of every version of Winch that is installed. A ClusterServiceVersion has a namespace,
// so it cannot be the owner itself. In an upgrade, OLM makes the new version's roles before it deletes the old one's,
// and the new version may not have the lead by then. So the old leader names both, and nothing is collected in between.
func (a *admission) owners(ctx context.Context) (owners []metav1.OwnerReference, err error) {
	var roles metav1.PartialObjectMetadataList
	roles.SetGroupVersionKind(clusterRole)
	if err := a.roles.List(ctx, &roles); err != nil {
		return nil, err
	}
	for _, role := range roles.Items {
		if strings.HasPrefix(role.Labels[ownerLabel], names.Operator+".v") && role.DeletionTimestamp == nil {
			owners = append(owners, metav1.OwnerReference{APIVersion: clusterRole.GroupVersion().String(), Kind: clusterRole.Kind, Name: role.Name, UID: role.UID})
		}
	}
	slices.SortFunc(owners, func(a, b metav1.OwnerReference) int { return cmp.Compare(a.Name, b.Name) })
	return owners, nil
}
