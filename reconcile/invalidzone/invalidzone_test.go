package invalidzone

import (
	"context"
	"testing"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/winch-operator/winch/internal/kube/notice"
	"github.com/winch-operator/winch/internal/kube/scheme"
	"github.com/winch-operator/winch/internal/names"
)

const (
	grace          = 5 * time.Minute
	otherFinalizer = "example.com/hold"
)

var (
	ctx  = context.Background()
	born = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
)

type world struct {
	*testing.T
	client  client.Client
	machine *machinev1beta1.Machine
}

// newWorld holds a Windows Machine in a zone that does not exist.
func newWorld(t *testing.T, change func(*machinev1beta1.Machine), others ...client.Object) world {
	machine := &machinev1beta1.Machine{ObjectMeta: metav1.ObjectMeta{
		Namespace: names.MachineAPINamespace, Name: "win-abcde", UID: "original", CreationTimestamp: metav1.NewTime(born),
		Labels:          map[string]string{names.OSIDLabel: names.Windows},
		Finalizers:      []string{machinev1beta1.MachineFinalizer, otherFinalizer},
		OwnerReferences: []metav1.OwnerReference{{Kind: "MachineSet", Name: "win", Controller: new(true)}},
	}}
	machine.Spec.ProviderSpec.Value = &runtime.RawExtension{Raw: []byte(`{"region":"us-central1","zone":"us-central1-d"}`)}
	change(machine)
	infrastructure := &configv1.Infrastructure{ObjectMeta: metav1.ObjectMeta{Name: "cluster"}}
	infrastructure.Status.PlatformStatus = &configv1.PlatformStatus{Type: configv1.GCPPlatformType}
	c := fake.NewClientBuilder().WithScheme(scheme.New()).WithStatusSubresource(machine).
		WithObjects(append(others, machine, infrastructure)...).Build()
	return world{t, c, machine}
}

func asItIs(*machinev1beta1.Machine) {}

// at reconciles the Machine at an age until it rests, each time as a freshly started operator.
func (w world) at(age time.Duration) (result reconcile.Result) {
	key := client.ObjectKeyFromObject(w.machine)
	for range 3 {
		r := reconciler{"ops", w.client, notice.NewRecorder(w.client, w.client), grace, func() time.Time { return born.Add(age) }}
		var err error
		result.RequeueAfter, err = r.pass(ctx, reconcile.Request{NamespacedName: key})
		require.NoError(w, err)
	}
	require.NoError(w, w.client.Get(ctx, key, w.machine))
	return result
}

// setPhase plays Machine API, which drops the error with the phase.
func (w world) setPhase(phase string) {
	require.NoError(w, w.client.Get(ctx, client.ObjectKeyFromObject(w.machine), w.machine))
	w.machine.Status = machinev1beta1.MachineStatus{Phase: &phase}
	require.NoError(w, w.client.Status().Update(ctx, w.machine))
}

func (w world) delete() {
	require.NoError(w, w.client.Delete(ctx, w.machine))
	w.setPhase(machinev1beta1.PhaseDeleting)
}

func (w world) notes() (notes []string) {
	var events eventsv1.EventList
	require.NoError(w, w.client.List(ctx, &events))
	for _, event := range events.Items {
		notes = append(notes, event.Note)
	}
	return notes
}

func TestAMachineThatNeverHadAPhaseIsReportedThenFailedThenReleased(t *testing.T) {
	w := newWorld(t, asItIs)
	assert.Equal(t, grace-time.Minute, w.at(time.Minute).RequeueAfter)
	assert.Nil(t, w.machine.Status.Phase)
	require.Len(t, w.notes(), 1)
	assert.Regexp(t, `^spec.providerSpec.value.zone: "us-central1-d": .*us-central1-f`, w.notes()[0])

	w.at(grace)
	assert.Equal(t, machinev1beta1.PhaseFailed, ptr.Deref(w.machine.Status.Phase, ""))
	assert.Equal(t, "original", w.machine.Annotations[names.NeverCreated])
	assert.Contains(t, w.machine.Finalizers, machinev1beta1.MachineFinalizer)

	w.delete()
	w.at(grace)
	assert.Equal(t, []string{otherFinalizer}, w.machine.Finalizers)
	assert.Len(t, w.notes(), 1)
}

func TestAMachineThatMayHaveAnInstanceGetsOnlyAdvice(t *testing.T) {
	for name, history := range map[string]func(world){
		"it was provisioning":   func(w world) { w.setPhase(machinev1beta1.PhaseProvisioning) },
		"Machine API failed it": func(w world) { w.setPhase(machinev1beta1.PhaseFailed) },
		"it was revived":        func(w world) { w.at(grace); w.setPhase(machinev1beta1.PhaseProvisioning) },
		"it was deleted early":  func(w world) { w.setPhase(machinev1beta1.PhaseDeleting) },
	} {
		w := newWorld(t, func(m *machinev1beta1.Machine) { m.Annotations = map[string]string{names.NeverCreated: "another"} })
		history(w)
		w.at(time.Hour)
		w.delete()
		w.at(time.Hour)
		assert.Contains(t, w.machine.Finalizers, machinev1beta1.MachineFinalizer, name)
		assert.Regexp(t, `no instance win-abcde exists.*oc patch machines.machine.openshift.io win-abcde`, w.notes(), name)
	}
}

func TestOtherMachinesAreLeftAlone(t *testing.T) {
	allowing := &machinev1beta1.MachineSet{ObjectMeta: metav1.ObjectMeta{
		Namespace: names.MachineAPINamespace, Name: "win", Annotations: map[string]string{names.AllowUnknownZone: "true"},
	}}
	upstream := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: "ops", Name: names.Upstream}}
	for name, w := range map[string]world{
		"Linux":              newWorld(t, func(m *machinev1beta1.Machine) { m.Labels = nil }),
		"ignored":            newWorld(t, func(m *machinev1beta1.Machine) { m.Labels[names.IgnoreLabel] = "true" }),
		"with an instance":   newWorld(t, func(m *machinev1beta1.Machine) { m.Spec.ProviderID = new("gce://p/z/win-abcde") }),
		"zone allowed":       newWorld(t, asItIs, allowing),
		"upstream installed": newWorld(t, asItIs, upstream),
		"zone exists": newWorld(t, func(m *machinev1beta1.Machine) {
			m.Spec.ProviderSpec.Value.Raw = []byte(`{"region":"us-east1","zone":"us-east1-d"}`)
		}),
	} {
		w.at(time.Hour)
		assert.Nil(t, w.machine.Status.Phase, name)
		assert.Empty(t, w.notes(), name)
	}
}

func TestAMachineThatIsDeletedTheMomentItFailsIsStillReleased(t *testing.T) {
	w := newWorld(t, asItIs)
	racing := w
	racing.client = interceptor.NewClient(w.client.(client.WithWatch), interceptor.Funcs{
		SubResourcePatch: func(ctx context.Context, c client.Client, _ string, machine client.Object, patch client.Patch, _ ...client.SubResourcePatchOption) error {
			require.NoError(t, c.Status().Patch(ctx, machine, patch))
			w.delete()
			return nil
		},
	})
	racing.at(grace)
	assert.Equal(t, []string{otherFinalizer}, w.machine.Finalizers)
}
