package takeover

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/winch-operator/winch/internal/kube/scheme"
	"github.com/winch-operator/winch/internal/names"
)

func annotated(name, label, reported string) *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{
		Name: name, Labels: map[string]string{corev1.LabelOSStable: label},
		Annotations: map[string]string{names.PubKeyHash: "", "example.com/a": "b"},
	}}
	node.Status.NodeInfo.OperatingSystem = reported
	return node
}

func TestLeftoversGoOnceAndOnlyAfterUpstreamHas(t *testing.T) {
	upstream := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: "ops", Name: names.Upstream}}
	c := fake.NewClientBuilder().WithScheme(scheme.New()).WithObjects(upstream,
		annotated("a-linux", "linux", "linux"), annotated("b-windows", "windows", ""), annotated("c-unlabelled", "", "windows")).Build()
	cleaned := func() []corev1.Node {
		require.NoError(t, clean(t.Context(), c, "ops"))
		var nodes corev1.NodeList
		require.NoError(t, c.List(t.Context(), &nodes))
		return nodes.Items
	}

	before := cleaned()
	assert.Contains(t, before[0].Annotations, names.PubKeyHash)

	require.NoError(t, c.Delete(t.Context(), upstream))
	after := cleaned()
	assert.Equal(t, map[string]string{"example.com/a": "b"}, after[0].Annotations)
	assert.Equal(t, before[1:], after[1:])
	assert.Equal(t, after, cleaned())
}
