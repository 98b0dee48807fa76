package controlplane

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/sync/errgroup"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Decode reads a stream of YAML documents.
func Decode(stream io.Reader) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	for decoder := yaml.NewYAMLToJSONDecoder(stream); ; {
		object := &unstructured.Unstructured{}
		if err := decoder.Decode(object); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		if len(object.Object) > 0 {
			objects = append(objects, object)
		}
	}
}

// Apply applies objects in order, on the server, and then the status of those that have one.
func Apply(ctx context.Context, c client.Client, objects []*unstructured.Unstructured) error {
	const manager = client.FieldOwner("sandbox")
	for _, object := range objects {
		err := c.Apply(ctx, client.ApplyConfigurationFromUnstructured(object.DeepCopy()), manager, client.ForceOwnership)
		if _, hasStatus := object.Object["status"]; err == nil && hasStatus {
			// A kind without the subresource has stored its status already.
			err = client.IgnoreNotFound(c.Status().Apply(ctx, client.ApplyConfigurationFromUnstructured(object.DeepCopy()), manager, client.ForceOwnership))
		}
		if err != nil {
			return fmt.Errorf("applying %s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	return nil
}

// InstallCRDs creates definitions, and returns once their kinds are served.
func InstallCRDs(ctx context.Context, c client.Client, definitions []*unstructured.Unstructured) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, definition := range definitions {
		group.Go(func() error {
			err := c.Create(ctx, definition)
			if err == nil {
				err = wait.PollUntilContextCancel(ctx, 50*time.Millisecond, true, func(ctx context.Context) (bool, error) {
					return served(ctx, c, definition.GetName()), nil
				})
			}
			if err != nil {
				return fmt.Errorf("installing CRD %s: %w", definition.GetName(), err)
			}
			return nil
		})
	}
	return group.Wait()
}

// served also backdates the definition: for five seconds after one is established, every create is held for two.
func served(ctx context.Context, c client.Client, name string) bool {
	var crd apiextensionsv1.CustomResourceDefinition
	if c.Get(ctx, client.ObjectKey{Name: name}, &crd) != nil {
		return false
	}
	for i, condition := range crd.Status.Conditions {
		if condition.Type == apiextensionsv1.Established && condition.Status == apiextensionsv1.ConditionTrue {
			// A kind's cache starts with its first request, and until it is filled a watcher is told to come back in a second.
			var list unstructured.UnstructuredList
			list.SetGroupVersionKind(schema.GroupVersionKind{Group: crd.Spec.Group, Version: crd.Status.StoredVersions[0], Kind: crd.Spec.Names.ListKind})
			if c.List(ctx, &list, client.Limit(1)) != nil {
				return false
			}
			crd.Status.Conditions[i].LastTransitionTime = metav1.NewTime(time.Now().Add(-time.Hour))
			return c.Status().Update(ctx, &crd) == nil
		}
	}
	return false
}
