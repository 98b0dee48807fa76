// Package upstream tells whether the Windows Machine Config Operator is installed.
package upstream

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/names"
)

// Find looks for the Windows Machine Config Operator, in its usual namespace and in Winch's own. It counts as installed
// even when scaled to zero. A Deployment of its name anywhere else could be any tenant's.
func Find(ctx context.Context, reader client.Reader, own string) (namespace string, installed bool, err error) {
	for _, namespace := range []string{names.DefaultNamespace, own} {
		err := reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: names.Upstream}, &appsv1.Deployment{})
		if err == nil {
			return namespace, true, nil
		}
		if !apierrors.IsNotFound(err) {
			return "", false, fmt.Errorf("looking for the Deployment %s: %w", names.Upstream, err)
		}
	}
	return "", false, nil
}
