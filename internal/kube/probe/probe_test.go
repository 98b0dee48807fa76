package probe

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// cluster is an API server with room for one pod, whose kubelet gives it a status and an Event.
type cluster struct {
	client.WithWatch
	refusal error
	status  corev1.PodStatus
	event   corev1.Event
	hasPod  bool
}

func (c *cluster) Create(context.Context, client.Object, ...client.CreateOption) error {
	if c.hasPod {
		return apierrors.NewAlreadyExists(corev1.Resource("pods"), "probe")
	}
	c.hasPod = c.refusal == nil
	return c.refusal
}

func (c *cluster) Delete(context.Context, client.Object, ...client.DeleteOption) error {
	c.hasPod = false
	return nil
}

func (c *cluster) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	list.(*corev1.EventList).Items = []corev1.Event{c.event}
	return nil
}

func (c *cluster) Watch(context.Context, client.ObjectList, ...client.ListOption) (watch.Interface, error) {
	changes := watch.NewRaceFreeFake()
	changes.Modify(&corev1.Pod{Status: c.status})
	return changes, nil
}

func TestVerdicts(t *testing.T) {
	running := corev1.PodStatus{Phase: corev1.PodRunning, PodIP: "10.132.0.5"}
	waiting := func(why string) corev1.PodStatus {
		return corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: why}}}}}
	}
	for name, test := range map[string]struct {
		cluster cluster
		want    string
	}{
		"it starts":                        {cluster{status: running}, "passed"},
		"a killed operator has left one":   {cluster{status: running, hasPod: true}, "passed"},
		"it has no address":                {cluster{status: corev1.PodStatus{Phase: corev1.PodRunning}}, "pending"},
		"a young network refuses it twice": {cluster{event: corev1.Event{Count: 2}}, "pending"},
		"the network keeps refusing it":    {cluster{event: corev1.Event{Count: 5}}, "failed"},
		"its container cannot run":         {cluster{status: waiting("RunContainerError")}, "failed"},
		"policy forbids it":                {cluster{refusal: apierrors.NewForbidden(corev1.Resource("pods"), "probe", errors.New("no"))}, "forbidden"},
		"the API server is in trouble":     {cluster{refusal: apierrors.NewServiceUnavailable("later")}, "inconclusive"},
		"its image cannot be pulled":       {cluster{status: waiting("ErrImagePull")}, "inconclusive"},
		"nor can the sandbox's":            {cluster{event: corev1.Event{Count: 9, Message: "failed to get sandbox image"}}, "inconclusive"},
		"the kubelet has no room":          {cluster{status: corev1.PodStatus{Phase: corev1.PodFailed, Reason: "OutOfpods"}}, "inconclusive"},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			got := "inconclusive"
			switch err := (Prober{Client: &test.cluster}).Run(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "win"}}); {
			case err == nil:
				got = "passed"
			case errors.Is(err, ErrFailed):
				got = "failed"
			case errors.Is(err, ErrForbidden):
				got = "forbidden"
			case errors.Is(err, context.DeadlineExceeded):
				got = "pending"
			}
			require.Equal(t, test.want, got, name)
			require.False(t, test.cluster.hasPod, name)
		})
	}
}
