package runtimeclass

import (
	"testing"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/winch-operator/winch/internal/kube/scheme"
	"github.com/winch-operator/winch/internal/names"
)

func TestEachReleaseHasAClassAndOthersClassesAreLeftAlone(t *testing.T) {
	node := func(build string) *corev1.Node {
		return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: build, Labels: map[string]string{names.PoolLabel: "web", corev1.LabelWindowsBuild: build}}}
	}
	empty := &machinev1beta1.MachineSet{ObjectMeta: metav1.ObjectMeta{
		Namespace: names.MachineAPINamespace, Name: "win", Annotations: map[string]string{names.CapacityLabels: corev1.LabelWindowsBuild + "=10.0.26100"},
	}}
	empty.Spec.Template.Labels = map[string]string{names.OSIDLabel: names.Windows}
	theirs := &nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: "windows2019"}, Scheduling: &nodev1.Scheduling{}}
	c := fake.NewClientBuilder().WithScheme(scheme.New()).WithObjects(node("10.0.17763"), node("10.0.20348"), empty, theirs, class("2022", "edited")).Build()
	require.NoError(t, keepAll(t.Context(), c))

	var classes nodev1.RuntimeClassList
	require.NoError(t, c.List(t.Context(), &classes))
	builds := map[string]string{}
	for _, class := range classes.Items {
		builds[class.Name] = class.Scheduling.NodeSelector[corev1.LabelWindowsBuild]
	}
	assert.Equal(t, map[string]string{"windows2019": "", "windows2022": "10.0.20348", "windows2025": "10.0.26100"}, builds)
}
