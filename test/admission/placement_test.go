package admission

import (
	"context"
	"strings"
	"testing"

	configv1 "github.com/openshift/api/config/v1"
	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/winch-operator/winch/internal/kube/scheme"
	"github.com/winch-operator/winch/internal/names"
)

// printed holds the warnings that oc would print.
type printed struct{ strings.Builder }

func (p *printed) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	p.WriteString(text + "\n")
}

// placementCalls counts what the placement webhook has answered.
func placementCalls(t *testing.T) (calls float64) {
	families, err := metrics.Registry.Gather()
	require.NoError(t, err)
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			for _, label := range metric.GetLabel() {
				if label.GetName() == "webhook" && label.GetValue() == "placement" {
					calls += metric.GetCounter().GetValue()
				}
			}
		}
	}
	return calls
}

func (w *world) placement(t *testing.T) {
	w.startReplica(t, "")
	eventually(t, func(c *assert.CollectT) { w.probe(c) })
	var warnings printed
	config := w.config("")
	config.WarningHandlerWithContext = &warnings
	admin, err := client.New(config, client.Options{Scheme: scheme.New()})
	require.NoError(t, err)
	warns := func(text string, err error) {
		t.Helper()
		assert.NoError(t, err)
		assert.Contains(t, warnings.String(), text)
		warnings.Reset()
	}
	in := func(namespace, name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: namespace, Name: name}
	}
	warns("[pause-image]", admin.Create(t.Context(), &configv1.ImageDigestMirrorSet{
		ObjectMeta: in("", "microsoft"),
		Spec: configv1.ImageDigestMirrorSetSpec{ImageDigestMirrors: []configv1.ImageDigestMirrors{
			{Source: "mcr.microsoft.com", Mirrors: []configv1.ImageMirror{"mirror.test"}, MirrorSourcePolicy: configv1.NeverContactSource},
		}},
	}, client.DryRunAll))
	misspelt := &configv1.Image{ObjectMeta: metav1.ObjectMeta{Name: "other", Annotations: map[string]string{names.Prefix + "direct-pull": "true"}}}
	warns("annotate image.config cluster", admin.Create(t.Context(), misspelt, client.DryRunAll))
	set := func(field, key string) client.Patch {
		return merge(`{"metadata":{"` + field + `":{"` + key + `":"true"}}}`)
	}

	warns("it belongs in "+namespace, admin.Create(ctx, &corev1.ConfigMap{ObjectMeta: in("default", names.InstanceList)}))
	warns("[object-namespace]", admin.Create(ctx, &corev1.Secret{ObjectMeta: in("default", names.PrivateKeySecret)}))
	warns("[object-namespace]", admin.Create(ctx, &corev1.Secret{ObjectMeta: in(namespace, names.UserDataSecret)}, client.DryRunAll))
	warns("[object-kind]", admin.Create(ctx, &corev1.Secret{ObjectMeta: in(namespace, names.InstanceList)}, client.DryRunAll))
	for _, name := range []string{"windows-instance", "windows-intances", "window-instances", "cloud-privatekey", "cloud-private-keys"} {
		warns("[object-name]", admin.Create(ctx, &corev1.ConfigMap{ObjectMeta: in(namespace, name)}, client.DryRunAll))
	}
	windows := node("windows", "", nil)
	machine := &machinev1beta1.Machine{ObjectMeta: in(names.MachineAPINamespace, "linux")}
	require.NoError(t, admin.Create(ctx, machine))
	for _, object := range []client.Object{
		windows, machine, machineSet(t, "valid/gcp", "good"), list(""),
		&corev1.Namespace{ObjectMeta: in("", namespace)}, &appsv1.Deployment{ObjectMeta: in(namespace, names.Operator)},
	} {
		warns("oc winch pause", admin.Patch(ctx, object, set("annotations", names.Paused), client.DryRunAll))
	}
	warns("[metadata-misplaced]", admin.Patch(ctx, windows, set("labels", names.RebootRequired), client.DryRunAll))
	warns("[metadata-unknown]", admin.Patch(ctx, windows, set("annotations", "windowsmachineconfig.openshift.com/reboot-required"), client.DryRunAll))

	before := placementCalls(t)
	require.NotZero(t, before)
	assert.NoError(t, admin.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", GenerateName: "a-"}}))
	assert.NoError(t, admin.Create(ctx, &corev1.ConfigMap{ObjectMeta: in("default", "windows-installer")}))
	assert.NoError(t, admin.Patch(ctx, windows, set("annotations", "example.com/paused")))
	assert.NoError(t, w.as(t, operator).Patch(ctx, windows, set("annotations", names.State)))
	assert.Equal(t, before, placementCalls(t))
	assert.Empty(t, warnings.String())
}
