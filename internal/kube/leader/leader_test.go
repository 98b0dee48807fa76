package leader

import (
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

func TestOnlyAFormerLeaderIsDeposed(t *testing.T) {
	leases := fake.NewClientset().CoordinationV1()
	var deposed []string
	replica := func(name string) *lock {
		return &lock{deposed: func() { deposed = append(deposed, name) }, Interface: &resourcelock.LeaseLock{
			LeaseMeta: metav1.ObjectMeta{Namespace: "ops", Name: "winch"}, Client: leases, LockConfig: resourcelock.ResourceLockConfig{Identity: name},
		}}
	}
	first, second := replica("first"), replica("second")
	look := func() {
		for _, l := range []*lock{first, second} {
			_, _, err := l.Get(t.Context())
			require.NoError(t, err)
		}
	}
	require.NoError(t, first.Create(t.Context(), resourcelock.LeaderElectionRecord{HolderIdentity: "first"}))
	look()
	require.Empty(t, deposed)
	require.NoError(t, second.Update(t.Context(), resourcelock.LeaderElectionRecord{HolderIdentity: "second"}))
	look()
	require.Equal(t, []string{"first"}, deposed)
}
