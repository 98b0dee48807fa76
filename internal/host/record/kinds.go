package record

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winch-operator/winch/internal/names"
)

// ListedPrefix starts the name of a listed host's ConfigMap. The rest is the entry's address as first listed.
const ListedPrefix = "winch-host-"

// ManagedMachine reports whether a Machine is Winch's to turn into a node.
func ManagedMachine(machine metav1.Object) bool {
	labels := machine.GetLabels()
	return machine.GetNamespace() == names.MachineAPINamespace &&
		labels[names.OSIDLabel] == names.Windows && labels[names.IgnoreLabel] != "true"
}

// WindowsNode reports whether a Node runs Windows.
func WindowsNode(node metav1.Object) bool {
	return node.GetLabels()[corev1.LabelOSStable] == string(corev1.Windows)
}
