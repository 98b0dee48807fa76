package lifecycle

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winch-operator/winch/api/v1alpha1"
	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/spec/poolspec"
)

// inPool gives the host's pool a spec, or with nil loses the pool.
func (r *rig) inPool(spec *v1alpha1.WindowsPoolSpec) *rig {
	r.target.Pool = poolspec.Pool{Name: names.DefaultPool, Spec: spec}
	return r.run()
}

func TestNodeThatRegistersAgainWhileItsPoolIsLostOpensWithThePoolsMarks(t *testing.T) {
	spec := &v1alpha1.WindowsPoolSpec{Labels: map[string]string{"tier": "web"}, Taints: []v1alpha1.Taint{{Key: "tier", Value: "web", Effect: "NoSchedule"}}}
	r := newRig(t).inPool(spec).inPool(nil)
	// Only the record can tell the next operator what the pool gave.
	node := r.registerAgain().heartbeat().failOver().heartbeat().wait(settleTime).node()
	require.False(t, record.Tainted(node))
	assert.Subset(t, node.Labels, map[string]string{"tier": "web", names.PoolLabel: names.DefaultPool})
	assert.Equal(t, []corev1.Taint{spec.Taints[0].OnNode()}, node.Spec.Taints)
}

func TestLabelChangeCostsOneWriteOfTheNodeAndOneOfTheRecord(t *testing.T) {
	r := newRig(t).inPool(&v1alpha1.WindowsPoolSpec{}).wait(time.Minute)
	// The fake API server counts each object's writes in its version.
	writes := func(object metav1.Object) int {
		count, err := strconv.Atoi(object.GetResourceVersion())
		require.NoError(t, err)
		return count
	}
	for _, labels := range []map[string]string{{"tier": "web"}, {"tier": "shop"}, nil} {
		node, machine, logins := writes(r.node()), writes(r.machine()), len(r.dialled)
		r.inPool(&v1alpha1.WindowsPoolSpec{Labels: labels})
		assert.Equal(t, labels["tier"], r.node().Labels["tier"])
		assert.Equal(t, node+1, writes(r.node()), labels)
		assert.Equal(t, machine+1, writes(r.machine()), labels)
		assert.Len(t, r.dialled, logins, labels)
	}
}

func TestDisruptedLabelOutlastsTheSetupSteps(t *testing.T) {
	r := newRig(t).inPool(&v1alpha1.WindowsPoolSpec{Setup: []v1alpha1.SetupStep{{Timeout: "3h"}}}).release("new").run()
	r.annotate(names.Paused, "true").run()
	require.Contains(t, r.wait(5*time.Hour-time.Second).machine().Labels, names.DisruptedLabel)
	require.NotContains(t, r.wait(time.Second).machine().Labels, names.DisruptedLabel)
}
