package controlplane

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// installPatience only ends an installation that would hang.
const installPatience = 3 * time.Minute

var errNotEstablished = errors.New("it is not established")

// InstallCRDs creates definitions, and returns once their kinds are served.
func (c *ControlPlane) InstallCRDs(ctx context.Context, admin client.Client, definitions []*unstructured.Unstructured) error {
	ctx, cancel := context.WithTimeout(ctx, installPatience)
	defer cancel()
	var group errgroup.Group
	for _, definition := range definitions {
		group.Go(func() error {
			return c.apiServer.Await(ctx, func(ctx context.Context) error {
				if err := install(ctx, admin, definition); err != nil {
					return fmt.Errorf("installing CRD %s: %w", definition.GetName(), err)
				}
				return nil
			})
		})
	}
	if err := group.Wait(); !crashedOnNewGroup(err) {
		return err
	}
	if err := c.StartAPIServer(ctx); err != nil {
		return err
	}
	return c.InstallCRDs(ctx, admin, definitions)
}

// install takes the next step with a definition, and fails until its kind is served.
func install(ctx context.Context, c client.Client, definition *unstructured.Unstructured) error {
	var crd apiextensionsv1.CustomResourceDefinition
	if err := c.Get(ctx, client.ObjectKeyFromObject(definition), &crd); apierrors.IsNotFound(err) {
		return cmp.Or(c.Create(ctx, definition.DeepCopy()), errNotEstablished)
	} else if err != nil {
		return err
	}
	for i, condition := range crd.Status.Conditions {
		if condition.Type == apiextensionsv1.Established && condition.Status == apiextensionsv1.ConditionTrue {
			// A kind's cache starts with its first request, and until it is filled a watcher is told to come back in a second.
			var list unstructured.UnstructuredList
			list.SetGroupVersionKind(schema.GroupVersionKind{Group: crd.Spec.Group, Version: crd.Status.StoredVersions[0], Kind: crd.Spec.Names.ListKind})
			if err := c.List(ctx, &list, client.Limit(1)); err != nil {
				return err
			}
			// For five seconds after a definition is established, every create is held for two.
			crd.Status.Conditions[i].LastTransitionTime = metav1.NewTime(time.Now().Add(-time.Hour))
			return c.Status().Update(ctx, &crd)
		}
	}
	return errNotEstablished
}
