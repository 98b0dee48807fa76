package pools

import (
	"fmt"
	"testing"
	"time"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winch-operator/winch/api/v1alpha1"
	"github.com/winch-operator/winch/internal/host/inventory"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/internal/spec/forecast"
	"github.com/winch-operator/winch/statemachine"
)

func TestConditionsSayWhetherToWaitOrToAct(t *testing.T) {
	const ready, configuring = statemachine.Ready, statemachine.Configuring
	for _, c := range []struct {
		spec     v1alpha1.WindowsPoolSpec
		revision string
		state    statemachine.State
		why      reason.Reason
		lasted   time.Duration
		// want is Ready with its reason, Progressing and Degraded.
		want string
	}{
		{revision: "new", state: ready, why: reason.UpToDate, want: "True UpToDate False False"},
		{revision: "old", state: configuring, why: reason.Draining, want: "False RollingOut True False"},
		{revision: "old", state: ready, why: reason.WaitingForWindow, want: "False WaitingForWindow True False"},
		{revision: "old", state: ready, why: reason.PoolPaused, want: "False PoolPaused False False"},
		{revision: "new", state: configuring, why: reason.Unreachable, want: "False HostsUnavailable False False"},
		{revision: "new", state: configuring, why: reason.Unreachable, lasted: time.Hour, want: "False Unreachable False True"},
		// The operator has yet to hear of these two.
		{spec: v1alpha1.WindowsPoolSpec{Labels: map[string]string{"a": "b"}}, revision: "new", state: ready, why: reason.UpToDate, want: "False RollingOut True False"},
		{spec: v1alpha1.WindowsPoolSpec{Kubelet: v1alpha1.KubeletSettings{MaxPods: new(int32(0))}}, revision: "new", state: ready, why: reason.UpToDate, want: "False PoolInvalid True True"},
	} {
		inWeb := metav1.ObjectMeta{Name: "web", Generation: 7, Labels: map[string]string{names.PoolLabel: "web"}}
		host := inventory.Host{Pool: "web", Object: &machinev1beta1.Machine{ObjectMeta: inWeb}, NodeObject: &corev1.Node{ObjectMeta: inWeb}}
		host.Revision, host.State, host.Reason, host.ReasonSince = c.revision, c.state, c.why, time.Now().Add(-c.lasted)
		pool, cluster := &v1alpha1.WindowsPool{ObjectMeta: inWeb, Spec: c.spec}, &forecast.Cluster{}
		cluster.Hosts, cluster.Fleet.Revision, cluster.Objects = []inventory.Host{host}, "new", map[string]*v1alpha1.WindowsPool{"web": pool}

		tallyPools(cluster)["web"].write(pool)
		got := pool.Status.Conditions
		assert.Equal(t, c.want, fmt.Sprintf("%s %s %s %s", got[0].Status, got[0].Reason, got[1].Status, got[2].Status))
		assert.EqualValues(t, 7, pool.Status.ObservedGeneration)
	}
}
