// Package upstream tells whether the Windows Machine Config Operator is installed.
package upstream

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/names"
)

// Find looks for the Windows Machine Config Operator. It counts as installed even when scaled to zero.
func Find(ctx context.Context, reader client.Reader) (namespace string, installed bool, err error) {
	var deployments appsv1.DeploymentList
	if err := reader.List(ctx, &deployments); err != nil {
		return "", false, fmt.Errorf("looking for the Deployment %s: %w", names.Upstream, err)
	}
	for _, deployment := range deployments.Items {
		// A cache lists in any order, and the answer ends up in stored messages.
		if deployment.Name == names.Upstream && (!installed || deployment.Namespace < namespace) {
			namespace, installed = deployment.Namespace, true
		}
	}
	return namespace, installed, nil
}
