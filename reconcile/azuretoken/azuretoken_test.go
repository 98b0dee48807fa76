package azuretoken

import (
	"testing"

	configv1 "github.com/openshift/api/config/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/winch-operator/winch/internal/kube/scheme"
)

func TestOnlyAzureGetsATokenAndOnlyOnce(t *testing.T) {
	for platform, want := range map[configv1.PlatformType]int{"Azure": 1, "AWS": 0, "": 0} {
		infrastructure := &configv1.Infrastructure{}
		infrastructure.Name, infrastructure.Status.PlatformStatus = "cluster", &configv1.PlatformStatus{Type: platform}
		c := fake.NewClientBuilder().WithScheme(scheme.New()).WithObjects(infrastructure).Build()
		require.NoError(t, ensure(t.Context(), c, "win-ops"))
		require.NoError(t, ensure(t.Context(), c, "win-ops"))

		var secrets corev1.SecretList
		require.NoError(t, c.List(t.Context(), &secrets, client.InNamespace("win-ops")))
		require.Len(t, secrets.Items, want, platform)
		for _, secret := range secrets.Items {
			assert.Equal(t, corev1.SecretTypeServiceAccountToken, secret.Type)
			assert.Equal(t, "winch-azure-node-manager", secret.Annotations[corev1.ServiceAccountNameKey])
		}
	}
}
