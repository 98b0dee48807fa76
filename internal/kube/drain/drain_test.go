package drain_test

import (
	"context"
	"testing"
	"time"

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
	// arrivals are bound to the node, one for each eviction that is granted.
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
				if len(c.arrivals) > 0 {
					require.NoError(t, store.Create(ctx, c.arrivals[0]))
					c.arrivals = c.arrivals[1:]
				}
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
		pod("probe", func(p *corev1.Pod) { p.Labels = map[string]string{"windowsmachineconfig.openshift.io/probe": "true"} }),
		pod("succeeded", func(p *corev1.Pod) { p.Status.Phase = corev1.PodSucceeded }),
		pod("failed", func(p *corev1.Pod) { p.Status.Phase = corev1.PodFailed }),
	)
	require.NoError(t, drain.New(c, "node").Run(t.Context(), false))
	require.Equal(t, []string{"web"}, c.evicted)
}

func TestADrainEvictsEachPodOnceAndWaitsForAllToEnd(t *testing.T) {
	c := clusterOf(t, pod("a"), pod("b"))
	require.NoError(t, drain.New(c, "node").Run(t.Context(), false))
	require.Equal(t, []string{"a", "b"}, c.evicted)
	require.Equal(t, 2, c.waits)
}

func TestAPodThatIsBoundDuringADrainIsEvictedToo(t *testing.T) {
	c := clusterOf(t, pod("a"))
	c.arrivals = []client.Object{pod("late")}
	require.NoError(t, drain.New(c, "node").Run(t.Context(), false))
	require.Equal(t, []string{"a", "late"}, c.evicted)
}

func TestAPodThatComesAfterADrainFailsTheLastCheck(t *testing.T) {
	c := clusterOf(t, pod("a"))
	d := drain.New(c, "node")
	require.NoError(t, d.Run(t.Context(), false))
	require.NoError(t, d.Check(t.Context(), false))
	require.NoError(t, c.Create(t.Context(), pod("late")))
	require.ErrorIs(t, d.Check(t.Context(), false), drain.ErrNotEmpty)
}

func TestAControllerThatKeepsIgnoringTheCordonDoesNotHoldTheDrainUp(t *testing.T) {
	pinned := func(p *corev1.Pod) {
		p.CreationTimestamp = metav1.NewTime(time.Now().Add(time.Minute))
		p.OwnerReferences = []metav1.OwnerReference{{Kind: "ReplicaSet", UID: "pinned", Controller: new(true)}}
	}
	c := clusterOf(t, pod("a", pinned))
	c.arrivals = []client.Object{pod("b", pinned), pod("c", pinned)}
	require.NoError(t, drain.New(c, "node").Run(t.Context(), false))
	require.Equal(t, []string{"a", "b"}, c.evicted)
}

func TestOnlyPodsThatLostTheirNetworkGoWithADeletedNode(t *testing.T) {
	now := time.Now()
	unheld := func(p *corev1.Pod) { p.Finalizers = nil }
	c := clusterOf(t,
		pod("cut-off", unheld),
		pod("host-network", unheld, func(p *corev1.Pod) { p.Spec.HostNetwork = true }),
		pod("new", unheld, func(p *corev1.Pod) { p.CreationTimestamp = metav1.NewTime(now.Add(time.Minute)) }),
	)
	require.NoError(t, drain.DeleteCutOff(t.Context(), c, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node", CreationTimestamp: metav1.NewTime(now)}}))
	var left corev1.PodList
	require.NoError(t, c.List(t.Context(), &left))
	require.Len(t, left.Items, 2)
	require.Equal(t, []string{"host-network", "new"}, []string{left.Items[0].Name, left.Items[1].Name})
}

func TestANodeThatIsDownIsNotWaitedFor(t *testing.T) {
	c := clusterOf(t, pod("a"))
	require.NoError(t, drain.New(c, "node").Run(t.Context(), true))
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
			require.EqualError(t, drain.New(c, "node").Run(t.Context(), down), "pod shop/b cannot be evicted: "+cause)
			require.Equal(t, []string{"c"}, c.evicted)
		}
	}
}
