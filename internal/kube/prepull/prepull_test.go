package prepull

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winch-operator/winch/api/v1alpha1"
	"github.com/winch-operator/winch/internal/names"
)

func TestTheDefaultDeadlineIsInsideTheAutoscalersPatience(t *testing.T) {
	born := time.Now()
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(born)}, Spec: corev1.NodeSpec{Taints: []corev1.Taint{{Key: names.StartupTaint}}}}
	for _, c := range []struct {
		timeout    v1alpha1.Duration
		began, end time.Duration
	}{{"", 1, 11}, {"", 8, 14}, {"", 60, 70}, {"30m", 8, 38}} {
		deadline := Deadline(&v1alpha1.WindowsPoolSpec{ImagePullTimeout: c.timeout}, node, born.Add(c.began*time.Minute))
		assert.Equal(t, c.end*time.Minute, deadline.Sub(born), c)
	}
}

func TestAnImageHasArrivedOnceItsContainerIsRefused(t *testing.T) {
	for waiting, want := range map[string]outcome{
		"ContainerCreating": {}, "CreateContainerConfigError": {pulled: true}, "ImagePullBackOff": {cause: "ImagePullBackOff"},
		"InvalidImageName": {cause: "InvalidImageName", final: true},
	} {
		state := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: waiting}}
		assert.Equal(t, want, judge(corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{State: state}}}))
	}
	assert.Equal(t, outcome{}, judge(corev1.PodStatus{}))
	assert.Equal(t, outcome{final: true, cause: "OutOfpods: full"}, judge(corev1.PodStatus{Phase: corev1.PodFailed, Reason: "OutOfpods", Message: "full"}))
}
