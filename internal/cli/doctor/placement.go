package doctor

import (
	"context"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/host/inventory"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/rules/placement"
)

// placement reads only metadata, and outside Winch's and Machine API's namespaces only that of objects with Winch's names.
func (c *checker) placement(ctx context.Context) error {
	type search struct {
		kind  schema.GroupVersionKind
		where client.ListOption
	}
	core := corev1.SchemeGroupVersion.WithKind
	searches := []search{
		{core("Node"), inventory.WindowsNodes},
		{core("Namespace"), client.MatchingFields{metav1.ObjectNameField: c.namespace}},
		{appsv1.SchemeGroupVersion.WithKind("Deployment"), client.InNamespace(c.namespace)},
		{machinev1beta1.GroupVersion.WithKind("Machine"), client.InNamespace(metav1.NamespaceAll)},
		{configv1.GroupVersion.WithKind("Image"), client.InNamespace(metav1.NamespaceAll)},
	}
	for _, kind := range []schema.GroupVersionKind{core("ConfigMap"), core("Secret")} {
		searches = append(searches, search{kind, client.InNamespace(c.namespace)}, search{kind, client.InNamespace(names.MachineAPINamespace)})
		for _, name := range append([]string{names.FleetConfigMap}, placement.ObjectNames...) {
			searches = append(searches, search{kind, client.MatchingFields{metav1.ObjectNameField: name}})
		}
	}
	// Before Winch is installed, its namespace is only a guess.
	namespace := c.namespace
	if !c.installed {
		namespace = ""
	}
	var all []checked
	seen := map[string]bool{}
	for _, s := range searches {
		var list metav1.PartialObjectMetadataList
		list.SetGroupVersionKind(s.kind.GroupVersion().WithKind(s.kind.Kind + "List"))
		if err := c.List(ctx, &list, s.where); err != nil && !meta.IsNoMatchError(err) {
			return err
		}
		resource := strings.ToLower(s.kind.GroupKind().String())
		for _, object := range list.Items {
			if id := resource + "/" + object.Namespace + "/" + object.Name; !seen[id] {
				seen[id], object.Kind = true, s.kind.Kind
				all = append(all, checked{resource, &object, placement.Check(&object, namespace)})
			}
		}
	}
	c.reportFindings(all...)
	c.pass("No label, annotation or object that is meant for Winch is misspelt or in the wrong place")
	return nil
}
