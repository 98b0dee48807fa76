package cache

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/winch-operator/winch/internal/names"
)

func TestAStrangersSecretNeverReachesTheCache(t *testing.T) {
	var ours, strangers corev1.Secret
	ours.Name, strangers.Name = names.KeyringSecret, "builder-dockercfg"
	events := watch.NewRaceFreeFake()
	events.Add(&strangers)
	events.Action(watch.Bookmark, &corev1.Secret{})
	events.Add(&ours)
	source := filtered(&toolscache.ListWatch{
		ListWithContextFunc: func(context.Context, metav1.ListOptions) (runtime.Object, error) {
			return &corev1.SecretList{Items: []corev1.Secret{strangers, ours}}, nil
		},
		WatchFuncWithContext: func(context.Context, metav1.ListOptions) (watch.Interface, error) { return events, nil },
	}, func(object runtime.Object) bool { return concerns("win-ops", object) })

	list, err := source.ListWithContext(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	assert.Equal(t, &corev1.SecretList{Items: []corev1.Secret{ours}}, list)
	seen, err := source.WatchWithContext(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	defer seen.Stop()
	assert.Equal(t, watch.Bookmark, (<-seen.ResultChan()).Type)
	assert.Equal(t, &ours, (<-seen.ResultChan()).Object)
}

func TestOnlyLinuxNodesLoseTheirDetails(t *testing.T) {
	for _, system := range []string{"linux", "windows"} {
		want := &corev1.Node{}
		want.Labels, want.Annotations = map[string]string{corev1.LabelOSStable: system}, map[string]string{names.PubKeyHash: "h"}
		want.Status.Addresses, want.Status.NodeInfo.OperatingSystem = []corev1.NodeAddress{{Address: "10.0.0.1"}}, system
		node := want.DeepCopy()
		node.Labels["other"], node.Annotations["other"], node.Spec.Unschedulable = "", "", true
		if system == "windows" {
			want = node.DeepCopy()
		}
		node.ManagedFields, node.Status.Images = make([]metav1.ManagedFieldsEntry, 1), make([]corev1.ContainerImage, 1)
		got, err := trim(node)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestUpstreamsServicesAreCachedSoThatTheyCanBeDeleted(t *testing.T) {
	assert.True(t, concerns("win-ops", &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "windows-services-10.21.1-abc"}}))
}
