package target

import (
	"bytes"
	"fmt"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/winch-operator/winch/api/v1alpha1"
	"github.com/winch-operator/winch/internal/spec/render"
	"github.com/winch-operator/winch/internal/spec/snapshot"
)

func TestProvedScriptsNeverOverfillTheSecret(t *testing.T) {
	before := provedSettings{client: fake.NewClientBuilder().Build(), namespace: "ops", byPool: map[string]*settings{}}
	spec := &v1alpha1.WindowsPoolSpec{Setup: []v1alpha1.SetupStep{{Name: "step", Secret: "script"}}}
	for i := range 40 {
		// Every two pools share a script.
		own := render.PoolOf(spec, map[string][]byte{"script": bytes.Repeat([]byte{byte(i / 2)}, 64<<10)})
		before.byPool[fmt.Sprintf("pool-%02d", i)] = &settings{Cluster: snapshot.Settings{ServiceCIDR: netip.MustParsePrefix("172.30.0.0/16")}, Own: own}
	}
	require.Empty(t, before.save(t.Context()))
	secret, err := before.secret(t.Context())
	require.NoError(t, err)
	var size int
	for _, value := range secret.Data {
		size += len(value)
	}
	assert.Less(t, size, corev1.MaxSecretSize)

	after := provedSettings{client: before.client, namespace: "ops"}
	require.NoError(t, after.load(t.Context()))
	assert.Len(t, after.byPool, 24)
	for name, stored := range after.byPool {
		assert.Equal(t, before.byPool[name].Own.Digest(), stored.Own.Digest())
	}
}
