package simnode

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// startContainers does what the kubelet does once a pod has its sandbox: it pulls each image, and only then works out
// how to run it. It gives the state of the first container that does not start.
func (k *kubelet) startContainers(pod *corev1.Pod) corev1.ContainerState {
	for _, container := range pod.Spec.Containers {
		waiting := k.pull(pod, container.Image)
		if waiting == nil && breaksNonRootPolicy(pod) {
			waiting = &corev1.ContainerStateWaiting{
				Reason:  "CreateContainerConfigError",
				Message: "container's runAsUserName (ContainerAdministrator) which will be regarded as root identity and will break non-root policy",
			}
		}
		if waiting != nil {
			return corev1.ContainerState{Waiting: waiting}
		}
	}
	return corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}}
}

// pull tells an image's registry by its name: missing.invalid has no images, stalled.invalid never answers, and
// private.invalid wants a login.
func (k *kubelet) pull(pod *corev1.Pod, image string) *corev1.ContainerStateWaiting {
	failed := func(cause string) *corev1.ContainerStateWaiting {
		return &corev1.ContainerStateWaiting{Reason: "ErrImagePull", Message: `failed to pull and unpack image "` + image + `": ` + cause}
	}
	switch registry, _, _ := strings.Cut(image, "/"); {
	case k.process.HasImage(image):
		return nil
	case registry == "missing.invalid":
		return failed("not found")
	case registry == "private.invalid" && len(pod.Spec.ImagePullSecrets) == 0:
		return failed("401 Unauthorized")
	case registry == "stalled.invalid", slices.Contains(k.process.Host().Knobs().SlowImages, image), k.process.PullImage(image) != nil:
		return &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}
	default:
		return nil
	}
}

func breaksNonRootPolicy(pod *corev1.Pod) bool {
	security := pod.Spec.SecurityContext
	return security != nil && ptr.Deref(security.RunAsNonRoot, false) && security.WindowsOptions != nil &&
		strings.EqualFold(ptr.Deref(security.WindowsOptions.RunAsUserName, ""), "ContainerAdministrator")
}
