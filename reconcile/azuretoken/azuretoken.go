// Package azuretoken asks the cluster for the token that Azure's node manager uses on each host.
// The kubelet's own identity may not lift the cloud's taint.
package azuretoken

import (
	"context"
	"errors"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/kube/controllers"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/spec/snapshot"
)

// Setup adds the controller to a manager.
func Setup(mgr ctrl.Manager, namespace string) error {
	return controllers.Singleton(mgr, "azuretoken", &configv1.Infrastructure{}, &corev1.Secret{}).
		Complete(controllers.Quiet(func(ctx context.Context) (time.Duration, error) {
			return 0, ensure(ctx, mgr.GetClient(), namespace)
		}))
}

// ensure creates the Secret on Azure alone, so that no other cluster holds a token that it does not need.
func ensure(ctx context.Context, c client.Client, namespace string) error {
	platform, err := snapshot.Platform(ctx, c)
	if errors.Is(err, snapshot.ErrNoPlatform) {
		return nil // Every host's state says so already.
	}
	if err != nil || platform != configv1.AzurePlatformType {
		return err
	}
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:   namespace,
			Name:        names.AzureNodeManager,
			Annotations: map[string]string{corev1.ServiceAccountNameKey: names.AzureNodeManager},
		},
		Type: corev1.SecretTypeServiceAccountToken,
	}
	if err := c.Get(ctx, client.ObjectKeyFromObject(secret), &corev1.Secret{}); !apierrors.IsNotFound(err) {
		return err
	}
	if err := c.Create(ctx, secret); err != nil {
		return controllers.IgnoreTerminating(err)
	}
	ctrl.LoggerFrom(ctx).Info("Requested a token for Azure's node manager", "secret", secret.Name)
	return nil
}
