package upstream

import (
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
)

func TestATenantsDeploymentIsNotUpstream(t *testing.T) {
	for namespace, counts := range map[string]bool{"openshift-windows-machine-config-operator": true, "ops": true, "tenant": false} {
		deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "windows-machine-config-operator"}}
		found, installed, err := Find(t.Context(), fake.NewClientBuilder().WithObjects(deployment).Build(), "ops")
		require.NoError(t, err)
		require.Equal(t, counts, installed, namespace)
		require.Equal(t, counts, found == namespace)
	}
}
