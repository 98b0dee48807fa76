package lifecycle

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/api/v1alpha1"
)

func TestAPendingRestartIsMadeOnlyByPolicyAndOnceADay(t *testing.T) {
	r, spec := newRig(t), &v1alpha1.WindowsPoolSpec{}
	r.target.Pool.Spec, r.restartPending = spec, true
	r.bindPod().wait(time.Hour)
	require.True(t, r.record().Windows.RestartPending)
	spec.Updates.Policy, spec.Rollout.Paused = v1alpha1.RestartPolicy, true
	require.Zero(t, r.wait(time.Hour).boots)

	// Windows goes on asking after each restart.
	spec.Rollout.Paused = false
	require.Equal(t, 1, r.run().boots)
	require.Zero(t, r.podsAtRestart)
	require.False(t, r.heartbeat().run().node().Spec.Unschedulable)
	require.Equal(t, 1, r.failOver().wait(24*time.Hour-time.Minute).boots)
	require.Equal(t, 2, r.wait(time.Minute).boots)

	r.restartPending = false
	require.Equal(t, 2, r.heartbeat().run().wait(time.Hour).wait(48*time.Hour).boots)
	r.restartPending = true
	require.Equal(t, 3, r.wait(75*time.Second).boots, "it is noticed within the shorter interval")
}
