package admission

import (
	"testing"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/names"
)

// The steps share one cluster, and each builds on what those before it left.
func TestAdmission(t *testing.T) {
	w := newWorld(t)
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"an outage blocks only what would be refused anyway", w.outage},
		{"what slipped in is reported once", w.aftermath},
		{"mistakes are refused and old ones forgiven", w.refusals},
		{"what is misplaced draws a warning, and nothing else reaches Winch", w.placement},
		{"a Machine that cannot exist is failed and freed", w.invalidZone},
		{"two replicas lose no request to a new CA", w.rotation},
		{"cert-manager can keep the certificate instead", w.certManager},
	} {
		require.True(t, t.Run(step.name, step.run))
	}
}

func (w *world) outage(t *testing.T) {
	const unreachable = "failed calling webhook"
	hash := map[string]string{names.PubKeyHash: "old"}
	linux, bare, windows := node("linux", "linux", nil), node("bare", "", nil), node("windows", "windows", hash)
	relabelled := node("relabelled", "windows", hash)
	for _, n := range []*corev1.Node{linux, bare, windows, relabelled} {
		require.NoError(t, w.Create(ctx, n))
	}
	eventually(t, func(c *assert.CollectT) {
		require.ErrorContains(c, w.Patch(ctx, linux, addHash, client.DryRunAll), unreachable)
	})
	assert.ErrorContains(t, w.Status().Patch(ctx, linux, addHash), unreachable)
	assert.ErrorContains(t, w.Patch(ctx, bare, addHash), unreachable)
	assert.ErrorContains(t, w.Create(ctx, node("new", "linux", hash)), unreachable)
	assert.NoError(t, w.Patch(ctx, windows, addHash))

	// The guard fails closed, so these pass only because they are never sent to Winch.
	assert.NoError(t, w.Patch(ctx, relabelled, merge(`{"metadata":{"labels":{"kubernetes.io/os":"linux"}}}`)))
	for _, n := range []*corev1.Node{linux, bare, relabelled} {
		assert.NoError(t, w.Status().Patch(ctx, n, merge(`{"status":{"conditions":[{"type":"Ready","status":"True"}]}}`)))
		assert.NoError(t, w.Patch(ctx, n, addLabel))
	}
	assert.ErrorContains(t, w.Patch(ctx, relabelled, addHash), unreachable)
	assert.NoError(t, w.Patch(ctx, relabelled, removeHash, client.DryRunAll))

	_, script := keyAndScript(t)
	for _, in := range []string{names.MachineAPINamespace, names.ClusterAPINamespace} {
		userData, other := userDataSecret(in, script), secret(in, "worker-user-data", names.UserDataField, script)
		require.NoError(t, w.Create(ctx, userData))
		require.NoError(t, w.Create(ctx, other))
		assert.NoError(t, w.Patch(ctx, other, editScript(in)))
		assert.NoError(t, w.Patch(ctx, userData, addLabel))
		assert.ErrorContains(t, w.Patch(ctx, userData, editScript(in)), unreachable)
		assert.ErrorContains(t, w.Patch(ctx, userData, merge(`{"data":null}`)), unreachable)
		for _, exempt := range []string{operator, "system:serviceaccount:anywhere:" + names.Upstream} {
			assert.NoError(t, w.as(t, exempt).Patch(ctx, userData, editScript(in), client.DryRunAll))
		}
	}
	for _, object := range []client.Object{
		machineSet(t, "valid/gcp", "good"), machineSet(t, "invalid/gcp-zone-nonexistent", "2-faults"), keySecret([]byte("not a key")), list("username"),
	} {
		assert.NoError(t, w.Create(ctx, object))
	}
}

func (w *world) aftermath(t *testing.T) {
	want := []string{"InvalidMachineSet 2-faults", "InvalidMachineSet 2-faults", "InvalidKey cloud-private-key", "InvalidEntry windows-instances"}
	t.Run("at the first start", func(t *testing.T) {
		w.startReplica(t, "")
		eventually(t, func(c *assert.CollectT) {
			require.ElementsMatch(c, want, w.warnings(c))
			var relabelled corev1.Node
			require.NoError(c, w.Get(ctx, client.ObjectKey{Name: "relabelled"}, &relabelled))
			require.Equal(c, map[string]string{"example.com/note": "b"}, relabelled.Annotations)
		})
	})
	require.NoError(t, w.Patch(ctx, list(""), merge(`{"data":{"127.0.0.6":"user=core"}}`)))
	w.startReplica(t, "")
	eventually(t, func(c *assert.CollectT) {
		require.ElementsMatch(c, append(want, "InvalidEntry windows-instances"), w.warnings(c))
	})
}

// warnings gives the reason and object of each of Winch's Warning Events.
func (w *world) warnings(t require.TestingT) (found []string) {
	var events eventsv1.EventList
	require.NoError(t, w.List(ctx, &events, client.MatchingFields{"type": corev1.EventTypeWarning, "reportingController": names.Prefix + names.Operator}))
	for _, event := range events.Items {
		found = append(found, event.Reason+" "+event.Regarding.Name)
	}
	return found
}

// probe requires that the API server reaches a webhook.
func (w *world) probe(t require.TestingT) {
	require.ErrorContains(t, w.Patch(ctx, node("linux", "", nil), addHash, client.DryRunAll), "[node-not-windows]")
}

func (w *world) refusals(t *testing.T) {
	w.startReplica(t, "")
	eventually(t, func(c *assert.CollectT) { w.probe(c) })
	assert.ErrorContains(t, w.Status().Patch(ctx, node("linux", "", nil), addHash), "[node-not-windows]")
	assert.ErrorContains(t, w.as(t, operator).Patch(ctx, node("bare", "", nil), addHash), "[node-not-windows]")

	assert.ErrorContains(t, w.Create(ctx, machineSet(t, "invalid/gcp-zone-nonexistent", "bad"), client.DryRunAll), "[gcp-zone-absent]")
	assert.NoError(t, w.Create(ctx, machineSet(t, "exported/gcp-preemptible", "exported")))
	stored := machineSet(t, "valid/gcp", "2-faults")
	assert.NoError(t, w.Patch(ctx, stored, merge(`{"spec":{"replicas":0}}`)))
	assert.ErrorContains(t, w.Patch(ctx, stored, merge(`{"spec":{"template":{"spec":{"providerSpec":{"value":{"zone":"a"}}}}}}`)), "[gcp-zone-form]")
	assert.NoError(t, w.Delete(ctx, stored))

	assert.NoError(t, w.Patch(ctx, list(""), addLabel))
	assert.ErrorContains(t, w.Update(ctx, list("username=")), "[entry-malformed]")
	assert.NoError(t, w.Update(ctx, list("username=core")))

	key, script := keyAndScript(t)
	assert.NoError(t, w.Patch(ctx, keySecret(nil), addLabel))
	assert.ErrorContains(t, w.Update(ctx, keySecret([]byte("PuTTY-User-Key-File-3"))), "[key-putty]")
	assert.NoError(t, w.Update(ctx, keySecret(key)))

	for _, in := range []string{names.MachineAPINamespace, names.ClusterAPINamespace} {
		for _, user := range []string{"", "system:serviceaccount:other:winch"} {
			assert.ErrorContains(t, w.as(t, user).Patch(ctx, userDataSecret(in, nil), editScript(in)), "[script-edited]")
		}
		assert.NoError(t, w.as(t, operator).Patch(ctx, userDataSecret(in, nil), editScript(in)))
		assert.NoError(t, w.Update(ctx, userDataSecret(in, script)))
		assert.NoError(t, w.Delete(ctx, userDataSecret(in, nil)))
		assert.ErrorContains(t, w.Create(ctx, userDataSecret(in, []byte("{}"))), "[script-not-powershell]")
		assert.NoError(t, w.Create(ctx, userDataSecret(in, script)))
	}
}

func (w *world) invalidZone(t *testing.T) {
	w.startReplica(t, "")
	machine := &machinev1beta1.Machine{ObjectMeta: metav1.ObjectMeta{
		Namespace: names.MachineAPINamespace, Name: "nowhere",
		Labels: map[string]string{names.OSIDLabel: names.Windows}, Finalizers: []string{machinev1beta1.MachineFinalizer},
	}}
	machine.Spec.ProviderSpec.Value = &runtime.RawExtension{Raw: []byte(`{"region":"us-central1","zone":"us-central1-d"}`)}
	require.NoError(t, w.Create(ctx, machine))
	eventually(t, func(c *assert.CollectT) {
		require.NoError(c, w.Get(ctx, client.ObjectKeyFromObject(machine), machine))
		require.Contains(c, machine.Annotations, names.NeverCreated)
	})
	assert.Equal(t, new(machinev1beta1.PhaseFailed), machine.Status.Phase)
	assert.Contains(t, w.warnings(t), "InvalidZone nowhere")

	require.NoError(t, w.Delete(ctx, machine))
	eventually(t, func(c *assert.CollectT) {
		require.True(c, apierrors.IsNotFound(w.Get(ctx, client.ObjectKeyFromObject(machine), machine)))
	})
}
