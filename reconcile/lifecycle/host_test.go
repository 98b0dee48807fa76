package lifecycle

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"syscall"
	"testing"
	"time"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/winch-operator/winch/internal/kube/drain"
	"github.com/winch-operator/winch/internal/kube/scheme"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/statemachine"
)

func nodeAt(beat time.Time, ready corev1.ConditionStatus) *corev1.Node {
	return &corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{
		{Type: corev1.NodeReady, Status: ready, LastHeartbeatTime: metav1.NewTime(beat)},
	}}}
}

func TestReadyFromBeforeAKubeletRestartIsNotBelieved(t *testing.T) {
	beat := time.Now()
	for name, test := range map[string]struct {
		later    time.Duration
		nodes    []*corev1.Node
		believed bool
	}{
		"nothing has changed":          {time.Second, []*corev1.Node{nodeAt(beat, "True")}, false},
		"the new kubelet has reported": {time.Second, []*corev1.Node{nodeAt(beat.Add(time.Second), "True")}, true},
		"it went down and came back":   {time.Second, []*corev1.Node{nodeAt(beat, "Unknown"), nodeAt(beat, "True")}, true},
		"a dead one would show by now": {nodeGraceTime, []*corev1.Node{nodeAt(beat, "True")}, true},
	} {
		h := &host{now: beat.Add(test.later), session: &session{node: nodeWatch{staleHeartbeat: beat, staleUntil: beat.Add(nodeGraceTime)}}}
		for _, h.node = range test.nodes {
			h.watchNode()
		}
		require.Equal(t, test.believed, h.observeNode().Ready, name)
	}
}

func TestCordonThatCameJustBeforeWinchsOwnIsLeft(t *testing.T) {
	machine := &machinev1beta1.Machine{ObjectMeta: metav1.ObjectMeta{Name: "win"}}
	h := &host{Driver: &Driver{live: fake.NewClientBuilder().WithScheme(scheme.New()).WithObjects(machine).Build()}, object: machine}
	// The intent is stored first, so it is there whoever wins.
	h.stored.Cordoned = true
	for winner, annotations := range map[string]map[string]string{"Winch": {ownCordon: ""}, "an administrator": nil} {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Annotations: annotations}, Spec: corev1.NodeSpec{Unschedulable: true}}
		require.NoError(t, h.open(t.Context(), node))
		require.Equal(t, winner != "Winch", node.Spec.Unschedulable, winner)
	}
}

func TestOnlyOrdinaryAddressesAreDialledByDefault(t *testing.T) {
	for address, allowed := range map[string]bool{
		"10.0.0.7": true, "127.0.0.2": true, "169.254.0.7": false, "224.0.0.7": false, "0.0.0.0": false, "255.255.255.255": false,
	} {
		require.Equal(t, allowed, Options{}.allow(netip.MustParseAddr(address)), address)
	}
}

func TestFailureReadsTheSameAtEveryTry(t *testing.T) {
	h := &host{session: &session{}}
	reset := func(port int) reason.Cause {
		return h.explain(statemachine.Connect, fmt.Errorf("handshake: %w", &net.OpError{Op: "read", Source: &net.TCPAddr{Port: port}, Err: syscall.ECONNRESET}))
	}
	require.Equal(t, reason.Unreachable, reset(40001).Reason)
	require.Equal(t, reset(40001), reset(40002))
}

func TestOnlyABudgetsRefusalIsBlamedOnABudget(t *testing.T) {
	h := &host{session: &session{}}
	require.Contains(t, h.explain(statemachine.Drain, &drain.BlockedError{ByBudget: true}).Message, "budget")
	require.NotContains(t, h.explain(statemachine.Drain, &drain.BlockedError{Cause: "timeout"}).Message, "budget")
}

func TestHostsWordsAreCleanedAndCutToFitAnEvent(t *testing.T) {
	h := &host{session: &session{}}
	cause := h.explain(statemachine.Apply, errors.New("\x1b[2J"+strings.Repeat("é", 2000)))
	h.causes = []reason.Cause{cause}
	message := h.message(cause.Reason)
	require.NotContains(t, message, "\x1b")
	require.Less(t, len(message), 1000)
	require.Equal(t, strings.ToValidUTF8(message, ""), message)
}
