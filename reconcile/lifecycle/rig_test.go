package lifecycle

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"testing"
	"time"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/events"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/winch-operator/winch/internal/host/ledger"
	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/kube/scheme"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/internal/ssh/remote"
	"github.com/winch-operator/winch/internal/ssh/sshkey"
	"github.com/winch-operator/winch/reconcile/lifecycle/session"
	"github.com/winch-operator/winch/reconcile/target"
	"github.com/winch-operator/winch/statemachine"
)

const verifyTimeout = 10 * time.Minute

var (
	testScheme = scheme.New()
	signer, _  = ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	hostKey    = record.Key{Name: "win"}
)

// rig is one Machine that serves on the revision "old", with a fake API server, clock and host.
type rig struct {
	t          *testing.T
	api        client.WithWatch
	clock      *clocktesting.FakeClock
	controller *Controller
	target     target.Target
	ended      chan struct{}
	// again is how soon the last pass asked for another.
	again time.Duration

	// podRefusal is the API server's answer to a probe pod, and podStatus the kubelet's. With quiet, no pod ever changes.
	podRefusal error
	podStatus  corev1.PodStatus
	quiet      bool

	// answer gives the outcome of a login, and dialled lists the addresses of all.
	answer  func(address string) error
	dialled []string
	// These are the host's. podsAtRestart counts the pods that restarts have killed.
	runs, previous       string
	boots, podsAtRestart int
	restartPending       bool
	// cutsNextApply loses the answer to a change that was made.
	cutsNextApply bool
}

func newRig(t *testing.T) *rig {
	r := &rig{
		t: t, clock: clocktesting.NewFakeClock(time.Now().Truncate(time.Second)), runs: "old", answer: func(string) error { return nil },
		podStatus: corev1.PodStatus{Phase: corev1.PodRunning, PodIP: "10.132.0.5"},
		target: target.Target{
			Platform: "AWS", Core: &target.Core{Spec: hostspec.Core{Revision: "old"}}, Applied: record.Applied{Agent: "agent", Key: "key"},
			Keys: []sshkey.Named{{Hash: "key", Signer: signer}},
		},
	}
	machine := &machinev1beta1.Machine{
		ObjectMeta: metav1.ObjectMeta{Namespace: names.MachineAPINamespace, Name: "win", UID: "machine", Labels: map[string]string{names.OSIDLabel: names.Windows}},
		Status: machinev1beta1.MachineStatus{Phase: new(machinev1beta1.PhaseRunning), Addresses: []corev1.NodeAddress{
			{Type: corev1.NodeInternalIP, Address: "127.0.0.2"}, {Type: corev1.NodeInternalIP, Address: "127.0.0.3"},
		}},
	}
	stored := record.Record{HostKey: pin(signer.PublicKey()), Memory: record.Memory{
		Node: "win", Progress: statemachine.Progress{Revision: "old"}, Applied: record.Applied{Route: "joined", Agent: "agent", Key: "key"},
	}}
	stored.Enter(statemachine.Ready, r.clock.Now())
	require.NoError(t, stored.Write(machine))
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "win", UID: "node", Labels: map[string]string{corev1.LabelOSStable: "windows"}}}
	r.api = fake.NewClientBuilder().WithScheme(testScheme).WithObjects(machine, node).
		WithIndex(&corev1.Pod{}, "spec.nodeName", func(pod client.Object) []string { return []string{pod.(*corev1.Pod).Spec.NodeName} }).
		WithIndex(&corev1.Node{}, record.NodeIndex, record.NodeAliases).
		WithInterceptorFuncs(interceptor.Funcs{Create: r.create, Watch: r.watch}).Build()
	r.heartbeat()
	r.startOperator(record.Fleet{Rollout: record.Rollout{Proved: "old"}})
	return r.run()
}

func (r *rig) create(ctx context.Context, c client.WithWatch, object client.Object, options ...client.CreateOption) error {
	if object.GetLabels()[names.ProbeLabel] != "" && r.podRefusal != nil {
		return r.podRefusal
	}
	return c.Create(ctx, object, options...)
}

func (r *rig) watch(ctx context.Context, _ client.WithWatch, _ client.ObjectList, _ ...client.ListOption) (watch.Interface, error) {
	changes := watch.NewRaceFreeFake()
	if context.AfterFunc(ctx, changes.Stop); !r.quiet {
		changes.Modify(&corev1.Pod{Status: r.podStatus})
	}
	return changes, ctx.Err()
}

// startOperator gives the host to an operator that knows only what is stored.
func (r *rig) startOperator(status record.Fleet) *rig {
	ended := make(chan struct{}, 1)
	r.ended, r.controller = ended, New(Parts{
		Ledger: ledger.New(), Targets: r, Certificates: r, Client: r.api, Live: r.api, Events: &events.FakeRecorder{},
		Records: annotatedRecords{record.Store{Client: r.api, Live: r.api}}, Pods: livePods{r.api, names.DefaultNamespace},
		Dial: r.dial, Clock: r.clock, CheckInterval: checkInterval,
		Background: func(_ record.Key, operation func()) { go func() { operation(); ended <- struct{}{} }() },
	}, Options{Namespace: names.DefaultNamespace, ProbePods: true, VerifyTimeout: verifyTimeout})
	r.controller.Ledger.Load(status, map[record.Key]ledger.Member{hostKey: ledger.MemberOf(r.machine(), r.record(), r.node(), names.DefaultPool)})
	return r.release(r.target.Core.Revision())
}

func (r *rig) For(string) *target.Target       { return &r.target }
func (r *rig) Pending(record.Key) reason.Cause { return reason.Cause{} }
func (r *rig) OnChange(func(record.Key))       {}

func (r *rig) release(revision string) *rig {
	r.target.Core = &target.Core{Spec: hostspec.Core{Revision: revision}}
	r.controller.Ledger.SetGoal(ledger.Goal{Target: r.target.Applied, Pools: map[string]ledger.PoolGoal{names.DefaultPool: {Revision: revision}}}, r.clock.Now())
	r.controller.Ledger.SetCosts(map[string]int{})
	return r
}

// pass makes one pass, and gives the operation that is then in flight.
func (r *rig) pass() statemachine.Action {
	hosts := r.controller.Ledger
	hosts.Saved(hosts.Status())
	var err error
	r.again, err = r.controller.Reconcile(r.t.Context(), hostKey)
	require.NoError(r.t, err)
	return r.controller.tracked[hostKey].session.Doing()
}

// runUntil makes passes until an operation is in flight, or twice in a row none is.
func (r *rig) runUntil(action statemachine.Action) *rig {
	for passes, idle := 0, 0; idle < 2; passes++ {
		require.Less(r.t, passes, 100, "the host does not come to rest")
		switch doing := r.pass(); doing {
		case "":
			idle++
		case action:
			return r
		default:
			idle = 0
			<-r.ended
		}
	}
	require.Empty(r.t, action, "it was never started")
	return r
}

func (r *rig) run() *rig { return r.runUntil("") }

func (r *rig) wait(d time.Duration) *rig {
	r.clock.Step(d)
	return r.run()
}

func (r *rig) machine() *machinev1beta1.Machine {
	var machine machinev1beta1.Machine
	require.NoError(r.t, r.api.Get(r.t.Context(), client.ObjectKey{Namespace: names.MachineAPINamespace, Name: "win"}, &machine))
	return &machine
}

func (r *rig) record() record.Record { return record.Read(r.machine()) }

func (r *rig) node() *corev1.Node {
	var node corev1.Node
	require.NoError(r.t, r.api.Get(r.t.Context(), client.ObjectKey{Name: "win"}, &node))
	return &node
}

func (r *rig) editNode(edit func(*corev1.Node)) *rig {
	node := r.node()
	edit(node)
	require.NoError(r.t, r.api.Update(r.t.Context(), node))
	return r
}

// registerAgain replaces the Node with one that is not Ready yet.
func (r *rig) registerAgain() *rig {
	require.NoError(r.t, r.api.Delete(r.t.Context(), r.node()))
	require.NoError(r.t, r.api.Create(r.t.Context(), &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "win", UID: "again", Labels: map[string]string{corev1.LabelOSStable: "windows"}},
		Spec:       corev1.NodeSpec{Taints: []corev1.Taint{{Key: names.StartupTaint, Effect: corev1.TaintEffectNoSchedule}}},
	}))
	return r
}

func (r *rig) annotate(key, value string) *rig {
	machine := r.machine()
	machine.Annotations[key] = value
	require.NoError(r.t, r.api.Update(r.t.Context(), machine))
	return r
}

// heartbeat is a kubelet's report of Ready.
func (r *rig) heartbeat() *rig {
	node := r.node()
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastHeartbeatTime: metav1.NewTime(r.clock.Now())}}
	require.NoError(r.t, r.api.Status().Update(r.t.Context(), node))
	r.clock.Step(time.Second)
	return r
}

func (r *rig) nodeDown() *rig {
	node := r.node()
	node.Status.Conditions[0].Status = corev1.ConditionUnknown
	require.NoError(r.t, r.api.Status().Update(r.t.Context(), node))
	return r
}

func (r *rig) bindPod(finalizers ...string) *rig {
	require.NoError(r.t, r.api.Create(r.t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web", Finalizers: finalizers}, Spec: corev1.PodSpec{NodeName: "win"},
	}))
	return r
}

func (r *rig) dial(_ context.Context, to remote.Target, _ ssh.Signer) (session.Connection, error) {
	address := to.Address.Addr().String()
	r.dialled = append(r.dialled, address)
	return fakeHost{rig: r}, r.answer(address)
}

// fakeHost has an agent for which every revision restarts the kubelet.
type fakeHost struct {
	session.Connection
	*rig
}

func (fakeHost) HostKey() ssh.PublicKey  { return signer.PublicKey() }
func (fakeHost) Closed() <-chan struct{} { return nil }
func (fakeHost) Close()                  {}

func (h fakeHost) Run(ctx context.Context, _ remote.Source, request hostspec.Request) (hostspec.Status, error) {
	wanted := h.runs
	if request.GoBack && h.previous != "" {
		wanted = h.previous
	} else if request.Spec.Core != nil {
		wanted = request.Spec.Core.Revision
	}
	switch applies := request.Verb == hostspec.Apply; {
	case request.Verb == hostspec.Reboot:
		var pods corev1.PodList
		if err := h.api.List(ctx, &pods); err != nil {
			return hostspec.Status{}, err
		}
		h.boots, h.podsAtRestart = h.boots+1, h.podsAtRestart+len(pods.Items)
		return hostspec.Status{}, remote.ErrCut
	case applies && request.Drained && request.GoBack:
		h.runs, h.previous = wanted, ""
	case applies && request.Drained && !request.StageOnly:
		h.runs, h.previous = wanted, h.runs
	case applies && request.Proved == h.runs:
		h.previous = ""
	}
	if request.Verb == hostspec.Apply && h.cutsNextApply {
		h.cutsNextApply = false
		return hostspec.Status{}, remote.ErrCut
	}
	status := hostspec.Status{
		Identity: hostspec.Identity{NodeName: "win", BootID: fmt.Sprint("boot ", h.boots)}, Installed: h.runs != "",
		Revision: h.runs, HasPrevious: h.previous != "", Hold: request.Hold,
		Windows: hostspec.Windows{Build: 20348, RestartPending: h.restartPending},
	}
	if wanted != h.runs {
		status.Disruptive = []hostspec.Change{hostspec.RestartService.Of("kubelet")}
	}
	return status, nil
}
