package leader

import (
	"context"
	"errors"
	"flag"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/tools/leaderelection"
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

func TestTheLeaderOutlastsAMinuteWithoutTheAPIServer(t *testing.T) {
	var timing Timing
	timing.Bind(flag.NewFlagSet("", flag.PanicOnError))
	for gapAt := time.Second; gapAt < time.Minute; gapAt += 6 * time.Second {
		synctest.Test(t, func(t *testing.T) {
			var down, leads atomic.Bool
			api := fake.NewSimpleClientset() //nolint:staticcheck // Its successor takes a second to load its schema.
			api.PrependReactor("*", "*", func(clienttesting.Action) (bool, runtime.Object, error) {
				return down.Load(), nil, errors.New("connection refused")
			})
			go leaderelection.RunOrDie(t.Context(), leaderelection.LeaderElectionConfig{
				Lock: &resourcelock.LeaseLock{
					LeaseMeta: metav1.ObjectMeta{Namespace: "ops", Name: "winch"}, Client: api.CoordinationV1(),
					LockConfig: resourcelock.ResourceLockConfig{Identity: "first"},
				},
				LeaseDuration: timing.LeaseDuration, RenewDeadline: timing.RenewDeadline, RetryPeriod: timing.RetryPeriod,
				Callbacks: leaderelection.LeaderCallbacks{
					OnStartedLeading: func(context.Context) { leads.Store(true) },
					OnStoppedLeading: func() { leads.Store(false) },
				},
			})
			time.Sleep(gapAt)
			down.Store(true)
			time.Sleep(time.Minute)
			down.Store(false)
			time.Sleep(5 * time.Minute)
			require.True(t, leads.Load(), "after a gap at %s", gapAt)
		})
	}
}
