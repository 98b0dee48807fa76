package cli

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/internal/spec/snapshot"
	"github.com/winch-operator/winch/statemachine"
)

func TestWaitIsNotFooledByAReadyThatPredatesTheRequest(t *testing.T) {
	node := func() *corev1.Node { return nodeNamed("node-1") }
	editList := func(w *world, edit func(*corev1.ConfigMap)) {
		alter(w, &corev1.ConfigMap{ObjectMeta: own(names.InstanceList)}, edit)
	}
	for _, test := range []struct {
		name, waitsFor string
		request        func(*world)
	}{
		{"reboot", "rack: pending: requested reboot", func(w *world) { w.ok("reboot", "rack") }},
		{"maintenance", "pending: maintenance", func(w *world) { w.ok("maintenance", "rack") }},
		{"reboot by the Node", "pending: requested reboot", func(w *world) {
			alter(w, node(), func(n *corev1.Node) { metav1.SetMetaDataAnnotation(&n.ObjectMeta, names.RebootRequired, "") })
		}},
		{"deleted Node", "its Node is Missing", func(w *world) { require.NoError(t, w.Delete(t.Context(), node())) }},
		{"new payload", "pending: payload payload-3", func(w *world) {
			w.setFleet(func(f *record.Fleet) {
				f.Target.Payload, f.Pools = "payload-3", map[string]record.Pool{names.DefaultPool: {Revision: "revision-3"}}
			})
		}},
		{"new key", "pending: login key", func(w *world) {
			alter(w, &corev1.Secret{ObjectMeta: own(names.PrivateKeySecret)}, func(s *corev1.Secret) { s.Data[names.PrivateKeyField], _ = newKey(2) })
		}},
		{"new entry", "more: listed, but", func(w *world) { editList(w, func(l *corev1.ConfigMap) { l.Data["more"] = "username=a" }) }},
		{"removed entry", "pending: removal", func(w *world) { editList(w, func(l *corev1.ConfigMap) { l.Data = nil }) }},
		{"new MachineSet", "win: has 0 of 2 Machines", func(w *world) { w.apply(w.openshift.WindowsMachineSet("win", 2)) }},
		{"a live change", "Ready (Applying)", func(w *world) { w.listed("busy", in(statemachine.Ready, reason.Applying, 0)) }},
		{"a queue", "Ready (WaitingForSlot)", func(w *world) { w.listed("next", in(statemachine.Ready, reason.WaitingForSlot, 0)) }},
		{"trouble", "Ready (HostKeyMismatch)", func(w *world) { w.listed("rebuilt", in(statemachine.Ready, reason.HostKeyMismatch, 0)) }},
	} {
		t.Run(test.name, func(t *testing.T) {
			w := newWorld(t)
			w.listed("rack")
			w.list("rack")
			assert.Equal(t, "All hosts: Ready\n", w.ok("wait", "--timeout", "0"))
			test.request(w)
			assert.Contains(t, w.fails("wait", "--timeout", "0"), test.waitsFor)
		})
	}
}

func TestWaitGoals(t *testing.T) {
	w := newWorld(t)
	w.machine("patched", in(statemachine.Configuring, reason.InMaintenance, 0))
	w.ok("maintenance", "patched")
	w.ok("wait", "patched", "--for", "maintenance", "--timeout", "0")
	w.ok("wait", "patched", "--for", "state=CONFIGURING", "--timeout", "0")
	w.fails("wait", "patched", "--for", "gone", "--timeout", "0")
	assert.Contains(t, w.fails("wait", "other", "--timeout", "1ms"), "other: no such host yet")
	assert.Contains(t, w.fails("wait", "--for", "Redy"), "choose one of")
}

func TestWaitOutlastsAnOutageOfTheAPIServer(t *testing.T) {
	w := newWorld(t)
	machine := w.machine("win-a", in(statemachine.Rebooting, reason.Restarting, 0))
	var looks atomic.Int32
	w.WithWatch = interceptor.NewClient(w.WithWatch, interceptor.Funcs{
		List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
			if _, ok := list.(*machinev1beta1.MachineList); ok && looks.Add(1) == 2 {
				return errors.New("connection refused")
			}
			return c.List(ctx, list, options...)
		},
	})
	done := make(chan int)
	var out screen
	go func() { done <- w.run(t.Context(), &out, &out, "oc-winch", "wait", "win-a") }()
	require.Eventually(t, func() bool { return looks.Load() > 2 }, patience, time.Millisecond)
	w.update(machine, in(statemachine.Ready, reason.UpToDate, 0))
	assert.Zero(t, <-done)
	assert.Equal(t, "Waiting: win-a: Rebooting (Restarting), Node Ready.\ntrying again: listing hosts: connection refused\nwin-a: Ready\n", out.String())
}

func TestWaitDoesNotOverlookAMalformedEntry(t *testing.T) {
	w := newWorld(t)
	w.list("10.0.0.256")
	assert.Contains(t, w.fails("wait", "--timeout", "0"), "data[10.0.0.256]: the key is neither")
}

func TestWaitOverlooksTheKeyOnlyForOneWhoMayNotReadIt(t *testing.T) {
	w := newWorld(t)
	w.machine("win-a")
	w.failReadsOf(names.PrivateKeySecret, errForbidden)
	w.ok("wait", "--timeout", "0")
	w.failReadsOf(names.PrivateKeySecret, errors.New("connection refused"))
	assert.Contains(t, w.fails("wait", "--timeout", "0"), "connection refused")
}

func TestOnlyAHostThatExistedIsGone(t *testing.T) {
	w := newWorld(t)
	w.unmanagedNode()
	w.list("new.example.com")
	w.create(&corev1.Event{
		ObjectMeta: own("a"), Message: "Cannot reach 10.9.9.9:22.",
		InvolvedObject: corev1.ObjectReference{Kind: "ConfigMap", Name: record.ListedPrefix + "rack"},
	})
	for _, name := range []string{"Rack", "10.9.9.9"} {
		w.ok("wait", name, "--for", "delete")
	}
	for name, want := range map[string]string{"rakc": "no such host", "10.9.9.": "no such host", "node-1": "does not manage", "NEW.example.com": "no record yet"} {
		assert.Contains(t, w.fails("wait", name, "--for", "gone", "--timeout", "0"), want)
	}
}

func TestWaitSaysWhatItDidNotWaitFor(t *testing.T) {
	w := newWorld(t)
	assert.Contains(t, w.ok("wait"), "nothing to wait for")
	w.machine("win-a")
	assert.Contains(t, w.fails("wait", "-n", "default"), "not installed in default")
	assert.Contains(t, w.fails("wait", "win-a", "--for", "maintenance", "--timeout", "0"), "oc winch maintenance win-a")
	assert.Contains(t, w.fails("wait", "typo", "--timeout", "1ms"), "Waiting: typo: no such host")
	w.unmanagedNode()
	assert.Contains(t, w.ok("wait"), "leaves out 1 Windows Node")
	alter(w, nodeNamed("node-1"), func(n *corev1.Node) { n.Spec.Unschedulable = true })
	assert.Contains(t, w.ok("wait", "win-a"), "win-a takes no pods: its Node is Ready,SchedulingDisabled")
}

func TestWaitHoldsUntilTheOperatorHasSeenTheRegistryRules(t *testing.T) {
	w := newWorld(t)
	w.machine("win-a")
	see := func() {
		seen, err := snapshot.ReadImages(t.Context(), w)
		require.NoError(t, err)
		w.setFleet(func(f *record.Fleet) { f.Registries = seen.Digest })
	}
	for _, change := range []func(*configv1.Image){
		func(image *configv1.Image) {
			metav1.SetMetaDataAnnotation(&image.ObjectMeta, names.DirectPulls, "true")
		},
		func(image *configv1.Image) { image.Annotations = nil },
		func(image *configv1.Image) { image.Spec.RegistrySources.BlockedRegistries = []string{"shop.example"} },
	} {
		alter(w, &configv1.Image{ObjectMeta: metav1.ObjectMeta{Name: names.ImageSettings}}, change)
		assert.Contains(t, w.fails("wait", "--timeout", "0"), "registry rules")
		see()
		w.ok("wait", "--timeout", "0")
	}
}
