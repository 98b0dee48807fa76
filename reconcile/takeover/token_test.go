package takeover

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/winch-operator/winch/internal/kube/scheme"
	"github.com/winch-operator/winch/internal/names"
)

func TestUpstreamsServicesGoOnceNothingNeedsThem(t *testing.T) {
	named := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "ops", Name: name} }
	for name, blocker := range map[string]client.Object{
		"upstream": &appsv1.Deployment{ObjectMeta: named(names.Upstream)}, "a node to adopt": annotated("win", "windows", "windows"),
	} {
		// There is no token, as after a move that 0.1.0 made.
		c := fake.NewClientBuilder().WithScheme(scheme.New()).WithIndex(&corev1.ConfigMap{}, servicesIndex, indexServices).WithObjects(blocker,
			&corev1.ConfigMap{ObjectMeta: named("windows-services-10.20.1-abc")}, &corev1.ConfigMap{ObjectMeta: named("windows-services-10.21.1-def")},
			&corev1.ConfigMap{ObjectMeta: named(names.InstanceList)}).Build()
		left := func() []corev1.ConfigMap {
			_, err := revoker{c, "ops"}.reconcile(t.Context())
			require.NoError(t, err)
			var list corev1.ConfigMapList
			require.NoError(t, c.List(t.Context(), &list))
			return list.Items
		}
		assert.Len(t, left(), 3, name)
		require.NoError(t, c.Delete(t.Context(), blocker))
		require.Len(t, left(), 1, name)
		assert.Equal(t, names.InstanceList, left()[0].Name)
	}
}
