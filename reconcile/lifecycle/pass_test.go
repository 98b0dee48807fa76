package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/host/source"
	"github.com/winch-operator/winch/internal/kube/drain"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/internal/ssh/remote"
	"github.com/winch-operator/winch/internal/ssh/sshkey"
	"github.com/winch-operator/winch/reconcile/lifecycle/session"
	"github.com/winch-operator/winch/statemachine"
)

// upgrading has just been given the revision "new", and its restarted kubelet has yet to report.
func upgrading(t *testing.T) *rig {
	r := newRig(t).release("new").run()
	require.Equal(t, "new", r.runs)
	return r
}

func (r *rig) failOver() *rig { return r.startOperator(r.controller.Ledger.Status()).run() }

// failLogins has the next operator's logins end in an error.
func (r *rig) failLogins(err error) *rig {
	r.answer, r.dialled = func(string) error { return err }, nil
	return r.release("new").failOver()
}

func TestWhatAProbeDecides(t *testing.T) {
	waiting := func(why string) corev1.PodStatus {
		return corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: why}}}}}
	}
	for name, test := range map[string]struct {
		arrange               func(*rig)
		runs, proved, warning string
		reason                reason.Reason
	}{
		"it starts": {func(*rig) {}, "new", "new", "", reason.UpToDate},
		"it is forbidden": {func(r *rig) {
			r.podRefusal = apierrors.NewForbidden(corev1.Resource("pods"), "probe", errors.New("no"))
		},
			"new", "new", "ProbeForbidden", reason.UpToDate},
		"its image cannot be pulled": {func(r *rig) { r.podStatus = waiting("ErrImagePull") }, "new", "old", "", reason.ProbeInconclusive},
		"it cannot run":              {func(r *rig) { r.podStatus = waiting("RunContainerError") }, "old", "old", "", reason.WaitingForKubelet},
	} {
		t.Run(name, func(t *testing.T) {
			r := upgrading(t)
			test.arrange(r)
			r.heartbeat().run().wait(settleTime)
			wentBack := test.runs == "old"
			require.Equal(t, test.runs, r.runs)
			require.Equal(t, test.proved, r.record().Revision)
			require.Equal(t, test.reason, r.controller.tracked[hostKey].shown.reason)
			require.Equal(t, wentBack, r.node().Spec.Unschedulable)
			require.Equal(t, wentBack, r.controller.Ledger.Status().Halt() != "")
			var warnings eventsv1.EventList
			require.NoError(t, r.api.List(t.Context(), &warnings))
			require.Equal(t, test.warning != "", slices.ContainsFunc(warnings.Items, func(e eventsv1.Event) bool { return e.Reason == test.warning }))
		})
	}
}

func TestSuccessorDoesNotTakeTheOldKubeletsWord(t *testing.T) {
	r := upgrading(t).failOver().wait(time.Minute)
	require.True(t, r.node().Spec.Unschedulable)
	require.Equal(t, reason.WaitingForKubelet, r.record().Reason)
	require.False(t, r.heartbeat().run().node().Spec.Unschedulable)
}

func TestANewHostsRestartedKubeletIsBelievedAfterACut(t *testing.T) {
	r := newRig(t)
	machine, stored := r.machine(), r.record()
	stored.Applied, stored.Progress = record.Applied{}, statemachine.Progress{}
	require.NoError(t, stored.Write(machine))
	require.NoError(t, r.api.Update(t.Context(), machine))
	r.editNode(func(node *corev1.Node) {
		node.Spec.Taints = []corev1.Taint{{Key: names.StartupTaint, Effect: corev1.TaintEffectNoSchedule}}
	})

	r.cutsNextApply = true
	r.startOperator(record.Fleet{}).release("new").runUntil(statemachine.Apply)
	<-r.ended
	require.Equal(t, "new", r.runs)
	require.Empty(t, r.heartbeat().run().wait(time.Second).node().Spec.Taints)
}

func TestVerifyTimeout(t *testing.T) {
	for name, interlude := range map[string]func(*rig){
		"runs from the change": func(*rig) {},
		"does not run while no operator watches": func(r *rig) {
			r.clock.Step(time.Hour)
			r.failOver()
		},
		"nor during a pause": func(r *rig) {
			r.annotate(names.Paused, "true").run().wait(time.Hour).annotate(names.Paused, "false").run()
		},
		"starts after a restart": func(r *rig) {
			r.wait(verifyTimeout/2).annotate(names.RebootRequired, "true").runUntil(statemachine.Reboot)
			<-r.ended
			r.wait(verifyTimeout)
			require.Equal(r.t, 1, r.boots)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := upgrading(t)
			interlude(r)
			require.Equal(t, "new", r.wait(verifyTimeout-time.Second).runs)
			require.Equal(t, "old", r.wait(time.Second).runs)
			require.Contains(t, r.controller.Ledger.Status().Halt(), "not proved within 10m")
			require.False(t, r.heartbeat().run().node().Spec.Unschedulable)
		})
	}
}

func TestNodeThatStaysDownOnAnUnprovedRevisionGoesBack(t *testing.T) {
	r := upgrading(t)
	r.podRefusal = errors.New("no room")
	require.Equal(t, "new", r.heartbeat().run().record().Unproved)
	require.Equal(t, "new", r.nodeDown().run().wait(verifyTimeout-time.Second).runs)
	require.Equal(t, "old", r.wait(time.Second).runs)
	require.Contains(t, r.controller.Ledger.Status().Halt(), "not proved within 10m")
}

func TestTrialOutlastsARebuiltRecordThatCannotBeWritten(t *testing.T) {
	r := upgrading(t)
	machine := r.machine()
	machine.Annotations, machine.Spec.ProviderID = nil, new("aws:///win")
	r.editNode(func(node *corev1.Node) { node.Spec.ProviderID = "aws:///win" })
	require.NoError(t, r.api.Update(t.Context(), machine))
	unwritable := interceptor.NewClient(r.api, interceptor.Funcs{
		Patch: func(context.Context, client.WithWatch, client.Object, client.Patch, ...client.PatchOption) error {
			return apierrors.NewTimeoutError("no answer", 0)
		},
	})
	r.controller.Client, r.controller.Records = unwritable, annotatedRecords{record.Store{Client: unwritable}}
	_, err := r.controller.Reconcile(t.Context(), hostKey)
	require.Error(t, err)
	require.Equal(t, "new", r.controller.Ledger.Recall(hostKey).Taking())
}

func TestBlankHostIsLeftAloneUntilItsOldNodeIsDown(t *testing.T) {
	r := newRig(t)
	r.runs = ""
	r.wait(2 * checkInterval)
	require.Equal(t, reason.NodeNameTaken, r.record().Reason)
	require.Empty(t, r.runs)
	require.Empty(t, r.node().Spec)

	require.Equal(t, "old", r.nodeDown().wait(time.Minute).runs)
	require.True(t, record.Tainted(r.node()), "it joins as a new host")
}

func TestHostIsLookedAtAgainWhenAnAgentThatItMayHaveIsTakenBack(t *testing.T) {
	r := newRig(t)
	r.target.Applied.Live = "live"
	r.release("old").run()
	r.target.Applied.Agent, r.target.Agent.SHA256 = "broken", "broken"
	r.release("old").runUntil(statemachine.Plan)
	<-r.ended

	r.target.Applied.Agent, r.dialled = "agent", nil
	require.NotEmpty(t, r.failOver().dialled)
}

func TestProbeThatPassesAfterASlowPullIsNotTimedOut(t *testing.T) {
	r := upgrading(t)
	stored := r.record()
	stored.ProbeImage = ""
	machine := r.machine()
	require.NoError(t, stored.Write(machine))
	require.NoError(t, r.api.Update(t.Context(), machine))

	r.heartbeat().runUntil(statemachine.Probe)
	<-r.ended
	require.Equal(t, "new", r.wait(verifyTimeout+2*time.Minute).record().Revision)
	require.Empty(t, r.controller.Ledger.Status().Halt())
}

func TestPodThatComesAfterTheDrainIsEvictedBeforeTheRestart(t *testing.T) {
	r := newRig(t).annotate(names.RebootRequired, "true").runUntil(statemachine.Drain)
	<-r.ended
	r.bindPod().run()
	require.Equal(t, 1, r.boots)
	require.Zero(t, r.podsAtRestart)
}

func TestEndOfMaintenanceDoesNotWaitForAPodToEnd(t *testing.T) {
	r := newRig(t).bindPod("example.com/slow")
	r.quiet = true
	require.True(t, r.annotate(names.Maintenance, "true").runUntil(statemachine.Drain).node().Spec.Unschedulable)
	r.annotate(names.Maintenance, "false").pass()
	require.False(t, r.node().Spec.Unschedulable)
	require.Zero(t, r.record().Disruption)
}

func TestCordonThatPrecededWinchsOutlivesIt(t *testing.T) {
	r := newRig(t).editNode(func(node *corev1.Node) { node.Spec.Unschedulable = true }).release("new").run().heartbeat().run()
	require.Equal(t, "new", r.record().Revision)
	require.True(t, r.node().Spec.Unschedulable)
}

func TestCordonThatWasPutBackCanBeLiftedBeforeTheNodeOpens(t *testing.T) {
	r := newRig(t).editNode(func(node *corev1.Node) { node.Spec.Unschedulable = true }).run()
	require.True(t, r.registerAgain().failOver().node().Spec.Unschedulable)
	require.True(t, record.Tainted(r.node()))
	r.editNode(func(node *corev1.Node) { node.Spec.Unschedulable = false }).run().heartbeat().run()
	require.Empty(t, r.node().Spec)
}

func TestCordonThatIsLiftedJustBeforeADrainIsNotPutBack(t *testing.T) {
	r := newRig(t).editNode(func(node *corev1.Node) { node.Spec.Unschedulable = true }).run()
	r.annotate(names.RebootRequired, "true").runUntil(statemachine.Drain)
	<-r.ended
	r.startOperator(r.controller.Ledger.Status())
	r.editNode(func(node *corev1.Node) { node.Spec.Unschedulable = false }).runUntil(statemachine.Plan)
	<-r.ended
	r.registerAgain().annotate(names.RebootRequired, "false").failOver().heartbeat().run()
	require.Empty(t, r.node().Spec)
}

func TestMarksOutlastAWriteThatLandsOnTheNextNode(t *testing.T) {
	r := newRig(t).editNode(func(node *corev1.Node) { node.Spec.Unschedulable = true }).run()
	r.editNode(func(node *corev1.Node) { delete(node.Annotations, names.State) })
	r.controller.Client = interceptor.NewClient(r.api, interceptor.Funcs{
		Patch: func(ctx context.Context, _ client.WithWatch, node client.Object, patch client.Patch, _ ...client.PatchOption) error {
			return r.registerAgain().api.Patch(ctx, node, patch)
		},
	})
	r.pass()
	require.EqualValues(t, "again", r.node().UID)
	require.True(t, r.failOver().node().Spec.Unschedulable)
}

func TestOrderThatWaitsOutAHeartbeatCanStillBeCalledOff(t *testing.T) {
	r := newRig(t).heartbeat()
	r.clock.Step(-time.Second)
	require.Equal(t, "old", r.release("new").run().runs, "a kubelet restarted now would report the same time")
	require.Equal(t, time.Second, r.again)
	require.Equal(t, "old", r.release("old").wait(time.Second).runs)
	require.False(t, r.node().Spec.Unschedulable)
}

func TestDisruptedLabelGoesAfterTwoHoursOutsideMaintenance(t *testing.T) {
	for hold, stays := range map[string]bool{names.Paused: false, names.Maintenance: true} {
		r := newRig(t)
		if !stays {
			r.release("new").run()
		}
		r.annotate(hold, "true").run().wait(2*time.Hour - time.Second)
		require.Contains(t, r.machine().Labels, names.DisruptedLabel, hold)
		require.True(t, stays || r.again == time.Second, "a pass is due when it ends")
		require.Equal(t, stays, r.wait(time.Second).machine().Labels[names.DisruptedLabel] != "", hold)
	}
}

func TestDisruptedLabelCoversARestartAfterALongDrain(t *testing.T) {
	r := newRig(t).annotate(names.RebootRequired, "true").runUntil(statemachine.Drain)
	<-r.ended
	r.clock.Step(3 * time.Hour)
	r.runUntil(statemachine.Reboot)
	<-r.ended
	require.Contains(t, r.machine().Labels, names.DisruptedLabel)
}

func TestAddressThatWorkedIsDialledFirst(t *testing.T) {
	r := newRig(t)
	r.answer, r.dialled = func(address string) error { return map[string]error{"127.0.0.2": syscall.EHOSTUNREACH}[address] }, nil
	r.release("new").run().failOver()
	require.Equal(t, []string{"127.0.0.2", "127.0.0.3", "127.0.0.3"}, r.dialled)
}

func TestRefusedLoginsSlowDownBelowALockout(t *testing.T) {
	r := newRig(t)
	r.target.Keys = append(r.target.Keys, sshkey.Named{Hash: "old key", Signer: signer})
	r.dialled = nil
	r.failLogins(remote.ErrLoginRefused)
	refusedInTenMinutes := func() int {
		defer func() { r.dialled = nil }()
		for end := r.clock.Now().Add(10 * time.Minute); r.clock.Now().Add(r.again).Before(end); {
			r.wait(r.again)
		}
		return len(slices.DeleteFunc(r.dialled, func(address string) bool { return address != "127.0.0.2" }))
	}
	require.Less(t, refusedInTenMinutes(), 10)
	for i := range 5 {
		r.target.Keys = append(r.target.Keys, sshkey.Named{Hash: fmt.Sprint("older key ", i), Signer: signer})
	}
	require.Less(t, refusedInTenMinutes(), 10)
}

func TestRefusedLoginNamesTheCausesThatFitTheHost(t *testing.T) {
	r := newRig(t).failLogins(remote.ErrLoginRefused)
	require.Equal(t, reason.LoginRefused, r.record().Reason)
	require.Contains(t, r.record().Message, "UTF-16")
	require.NotContains(t, r.record().Message, "first-boot")
	for platform, cause := range map[configv1.PlatformType]string{"AWS": "first-boot script", "VSphere": "template"} {
		require.Contains(t, source.Of(r.machine()).LoginAdvice(platform, false), cause)
	}
	require.Contains(t, source.Of(&corev1.ConfigMap{}).LoginAdvice("AWS", false), "user name")
}

func TestNodeThatTheCloudHasNotInitializedIsNotUpToDate(t *testing.T) {
	r := newRig(t).editNode(func(node *corev1.Node) {
		node.Spec.Taints = []corev1.Taint{{Key: "node.cloudprovider.kubernetes.io/uninitialized", Effect: corev1.TaintEffectNoSchedule}}
	})
	require.Equal(t, reason.NodeUninitialized, r.wait(time.Minute).record().Reason)
}

func TestOnlyAListedHostIsMadeAWorkerAndOnlyAsItJoins(t *testing.T) {
	r := newRig(t)
	for name, test := range map[string]struct {
		object          client.Object
		joining, worker bool
	}{
		"a Machine": {r.machine(), true, false}, "a listed host": {&corev1.ConfigMap{}, true, true}, "later": {&corev1.ConfigMap{}, false, false},
	} {
		node := r.node()
		source.Of(test.object).MarkNode(node, test.joining)
		_, worker := node.Labels[names.WorkerLabel]
		require.Equal(t, test.worker, worker, name)
	}
}

func TestWhatADrainSaysItWaitsFor(t *testing.T) {
	pod := client.ObjectKey{Namespace: "shop", Name: "web"}
	says := func(err error) string {
		p := &pass{tracked: &tracked{}}
		p.handleDrainResult(session.Result{Action: statemachine.Drain, Err: err})
		return p.draining.failure.Message
	}
	require.Empty(t, says(&drain.WaitingError{Pod: pod}))
	require.Contains(t, says(&drain.WaitingError{Pod: pod, Overdue: true}), "shop/web")
	require.Contains(t, says(&drain.WaitingError{Pod: pod, Overdue: true, Finalizers: []string{"example.com/slow"}}), "example.com/slow")
	require.Contains(t, says(&drain.BlockedError{Pod: pod, ByBudget: true}), "budget")
	require.NotContains(t, says(&drain.BlockedError{Pod: pod, Cause: "timeout"}), "budget")
}

func TestOnlyOrdinaryAddressesAreDialledByDefault(t *testing.T) {
	for address, allowed := range map[string]bool{
		"10.0.0.7": true, "127.0.0.2": true, "169.254.0.7": false, "224.0.0.7": false, "0.0.0.0": false, "255.255.255.255": false,
	} {
		require.Equal(t, allowed, Options{}.allows(netip.MustParseAddr(address)), address)
	}
}

func TestFailureReadsTheSameAtEveryTry(t *testing.T) {
	reset := func(port int) error {
		return fmt.Errorf("handshake: %w", &net.OpError{Op: "read", Source: &net.TCPAddr{Port: port}, Err: syscall.ECONNRESET})
	}
	r := newRig(t)
	first := r.failLogins(reset(40001)).record()
	require.Equal(t, reason.Unreachable, first.Reason)
	require.Equal(t, first.Message, r.failLogins(reset(40002)).record().Message)
}

func TestHostsWordsAreCleanedAndCutToFitAnEvent(t *testing.T) {
	message := newRig(t).failLogins(errors.New("\x1b[2J" + strings.Repeat("é", 2000))).record().Message
	require.Contains(t, message, "ééé")
	require.NotContains(t, message, "\x1b")
	require.Less(t, len(message), 1000)
	require.Equal(t, strings.ToValidUTF8(message, ""), message)
}
