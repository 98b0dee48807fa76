package derive

import (
	"time"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/winch-operator/winch/internal/names"
)

// Undisrupted is the part of a health check's selector that leaves out the Machines which Winch has taken down.
var Undisrupted = metav1.LabelSelectorRequirement{Key: names.DisruptedLabel, Operator: metav1.LabelSelectorOpDoesNotExist}

// HealthCheck gives a MachineHealthCheck for a Windows MachineSet whose setup steps may take so long.
func HealthCheck(set *machinev1beta1.MachineSet, setup time.Duration) *machinev1beta1.MachineHealthCheck {
	selector := set.Spec.Selector.DeepCopy()
	selector.MatchExpressions = append(selector.MatchExpressions, Undisrupted)
	// When many nodes fail together, the cause is seldom in their Machines. But the percentage is rounded down, and
	// would never let a small set be repaired.
	maxUnhealthy := intstr.FromString("40%")
	if ptr.Deref(set.Spec.Replicas, 1) < 5 {
		maxUnhealthy = intstr.FromInt32(1)
	}
	down := metav1.Duration{Duration: 15 * time.Minute}
	return &machinev1beta1.MachineHealthCheck{
		TypeMeta:   metav1.TypeMeta{APIVersion: machinev1beta1.GroupVersion.String(), Kind: "MachineHealthCheck"},
		ObjectMeta: metav1.ObjectMeta{Namespace: set.Namespace, Name: set.Name},
		Spec: machinev1beta1.MachineHealthCheckSpec{
			Selector: *selector, MaxUnhealthy: &maxUnhealthy, NodeStartupTimeout: &metav1.Duration{Duration: 30*time.Minute + setup},
			UnhealthyConditions: []machinev1beta1.UnhealthyCondition{
				{Type: corev1.NodeReady, Status: corev1.ConditionFalse, Timeout: down},
				{Type: corev1.NodeReady, Status: corev1.ConditionUnknown, Timeout: down},
			},
		},
	}
}
