package drain_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/winch-operator/winch/internal/kube/drain"
)

// cluster grants evictions, but its pods end only when the drain starts to wait for one.
type cluster struct {
	client.WithWatch
	refusals map[string]error
	// arrivals are bound to the node as the first eviction is granted.
	arrivals []client.Object
	evicted  []string
	waits    int
}

func clusterOf(t *testing.T, pods ...client.Object) *cluster {
	c := &cluster{}
	c.WithWatch = fake.NewClientBuilder().WithObjects(pods...).
		WithIndex(&corev1.Pod{}, "spec.nodeName", func(pod client.Object) []string { return []string{pod.(*corev1.Pod).Spec.NodeName} }).
		WithInterceptorFuncs(interceptor.Funcs{
			SubResourceCreate: func(ctx context.Context, store client.Client, _ string, pod, body client.Object, _ ...client.SubResourceCreateOption) error {
				options := body.(*policyv1.Eviction).DeleteOptions
				require.Nil(t, options.GracePeriodSeconds, "a pod keeps its own grace period")
				require.Equal(t, pod.GetUID(), *options.Preconditions.UID)
				if err := c.refusals[pod.GetName()]; err != nil {
					return err
				}
				for _, arrival := range c.arrivals {
					require.NoError(t, store.Create(ctx, arrival))
				}
				c.arrivals = nil
				c.evicted = append(c.evicted, pod.GetName())
				return store.Delete(ctx, pod)
			},
			Watch: func(ctx context.Context, store client.WithWatch, _ client.ObjectList, _ ...client.ListOption) (watch.Interface, error) {
				ended := pod(c.evicted[c.waits])
				c.waits++
				return watch.NewEmptyWatch(), store.Patch(ctx, ended, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`)))
			},
		}).Build()
	return c
}

func pod(name string, changes ...func(*corev1.Pod)) *corev1.Pod {
	p := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, UID: types.UID(name), Finalizers: []string{"test/ending"}},
		Spec:       corev1.PodSpec{NodeName: "node"},
	}
	for _, change := range changes {
		change(p)
	}
	return p
}

func TestPodsThatHaveEndedOrWouldComeStraightBackStay(t *testing.T) {
	c := clusterOf(t,
		pod("web"),
		pod("elsewhere", func(p *corev1.Pod) { p.Spec.NodeName = "other" }),
		pod("static", func(p *corev1.Pod) { p.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: ""} }),
		pod("daemon", func(p *corev1.Pod) {
			p.OwnerReferences = []metav1.OwnerReference{{Kind: "DaemonSet", Controller: new(true)}}
		}),
		pod("succeeded", func(p *corev1.Pod) { p.Status.Phase = corev1.PodSucceeded }),
		pod("failed", func(p *corev1.Pod) { p.Status.Phase = corev1.PodFailed }),
	)
	require.NoError(t, drain.Node(t.Context(), c, "node", false))
	require.Equal(t, []string{"web"}, c.evicted)
}

func TestADrainEvictsEachPodOnceAndWaitsForAllToEnd(t *testing.T) {
	c := clusterOf(t, pod("a"), pod("b"))
	require.NoError(t, drain.Node(t.Context(), c, "node", false))
	require.Equal(t, []string{"a", "b"}, c.evicted)
	require.Equal(t, 2, c.waits)
}

func TestAReplacementThatIgnoresTheCordonDoesNotHoldTheDrainUp(t *testing.T) {
	c := clusterOf(t, pod("a"))
	c.arrivals = []client.Object{pod("replacement")}
	require.NoError(t, drain.Node(t.Context(), c, "node", false))
	require.Equal(t, []string{"a"}, c.evicted)
}

func TestANodeThatIsDownIsNotWaitedFor(t *testing.T) {
	c := clusterOf(t, pod("a"))
	require.NoError(t, drain.Node(t.Context(), c, "node", true))
	require.Equal(t, []string{"a"}, c.evicted)
	require.Zero(t, c.waits)
}

func TestARefusalIsReportedWithItsCauseAndKeepsNoOtherPod(t *testing.T) {
	budget := apierrors.NewTooManyRequests("Cannot evict pod.", 0)
	budget.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: policyv1.DisruptionBudgetCause, Message: "The disruption budget db needs 2"}}
	for cause, refusal := range map[string]error{
		"The disruption budget db needs 2": budget,
		"a webhook says no":                apierrors.NewBadRequest("a webhook says no"),
	} {
		for _, down := range []bool{false, true} {
			c := clusterOf(t, pod("a"), pod("b"), pod("c"))
			c.refusals = map[string]error{"a": apierrors.NewNotFound(corev1.Resource("pods"), "a"), "b": refusal}
			require.EqualError(t, drain.Node(t.Context(), c, "node", down), "pod shop/b cannot be evicted: "+cause)
			require.Equal(t, []string{"c"}, c.evicted)
		}
	}
}
