package controllers

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const namespaceRetry = 100 * time.Millisecond

// setupNamespaces gives each namespace its default ServiceAccount, and empties one that is deleted.
func (c *controllers) setupNamespaces() error {
	return ctrl.NewControllerManagedBy(c.mgr).For(&corev1.Namespace{}).
		Complete(each(c, func(ctx context.Context, namespace *corev1.Namespace) (reconcile.Result, error) {
			if namespace.DeletionTimestamp == nil {
				account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace.Name, Name: "default"}}
				return done, client.IgnoreAlreadyExists(c.Create(ctx, account))
			}
			if wasEmpty, err := c.emptyNamespace(ctx, namespace.Name); err != nil || !wasEmpty {
				return reconcile.Result{RequeueAfter: namespaceRetry}, err
			}
			namespace.Spec.Finalizers = nil
			return done, c.SubResource("finalize").Update(ctx, namespace)
		}))
}

func (c *controllers) emptyNamespace(ctx context.Context, namespace string) (wasEmpty bool, err error) {
	api, err := discovery.NewDiscoveryClientForConfigAndClient(c.mgr.GetConfig(), c.mgr.GetHTTPClient())
	if err != nil {
		return false, err
	}
	groups, err := api.ServerPreferredNamespacedResources()
	if err != nil {
		return false, err
	}
	wasEmpty = true
	for _, group := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "delete"}}, groups) {
		for _, resource := range group.APIResources {
			var list metav1.PartialObjectMetadataList
			kind := schema.FromAPIVersionAndKind(group.GroupVersion, resource.Kind)
			list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
			if err := c.live.List(ctx, &list, client.InNamespace(namespace)); err != nil {
				return false, err
			}
			for _, object := range list.Items {
				wasEmpty = false
				object.SetGroupVersionKind(kind)
				if err := c.Delete(ctx, &object); client.IgnoreNotFound(err) != nil {
					return false, err
				}
			}
		}
	}
	return wasEmpty, nil
}
