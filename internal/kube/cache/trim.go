package cache

import (
	"slices"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	appsv1 "k8s.io/api/apps/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/spec/snapshot"
)

// trim drops what Winch never reads from an object on its way into the cache. Trimming twice changes nothing.
func trim(object any) (any, error) {
	if object, ok := object.(metav1.Object); ok {
		object.SetManagedFields(nil)
	}
	switch object := object.(type) {
	case *corev1.Node:
		trimNode(object)
	case *machinev1beta1.Machine:
		trimMachine(object)
	case *certificatesv1.CertificateSigningRequest:
		trimRequest(object)
	case *appsv1.Deployment:
		*object = appsv1.Deployment{ObjectMeta: identity(object.ObjectMeta)}
	case runtime.Object:
		snapshot.Trim(object)
	}
	return object, nil
}

func trimNode(node *corev1.Node) {
	if record.WindowsNode(node) {
		ready := slices.DeleteFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type != corev1.NodeReady })
		node.Status = corev1.NodeStatus{Conditions: slices.Clone(ready), Addresses: node.Status.Addresses, NodeInfo: node.Status.NodeInfo}
		return
	}
	meta := identity(node.ObjectMeta)
	meta.Annotations = pick(node.Annotations, names.Ours)
	meta.Labels = pick(node.Labels, func(key string) bool {
		return key == corev1.LabelOSStable || key == corev1.LabelTopologyZone
	})
	system := corev1.NodeSystemInfo{OperatingSystem: node.Status.NodeInfo.OperatingSystem}
	*node = corev1.Node{ObjectMeta: meta, Status: corev1.NodeStatus{Addresses: node.Status.Addresses, NodeInfo: system}}
}

func trimMachine(machine *machinev1beta1.Machine) {
	if machine.Labels[names.OSIDLabel] == names.Windows {
		if ptr.Deref(machine.Spec.ProviderID, "") != "" {
			// It is read only to tell why a Machine has no instance.
			machine.Spec.ProviderSpec = machinev1beta1.ProviderSpec{}
		}
		return
	}
	meta := identity(machine.ObjectMeta)
	meta.Labels, meta.Annotations = machine.Labels, pick(machine.Annotations, names.Ours)
	*machine = machinev1beta1.Machine{
		ObjectMeta: meta,
		Spec:       machinev1beta1.MachineSpec{ProviderID: machine.Spec.ProviderID},
		Status:     machinev1beta1.MachineStatus{Addresses: machine.Status.Addresses, NodeRef: machine.Status.NodeRef},
	}
}

// trimRequest keeps of one that has been answered only who asked, when and for what kind of certificate.
func trimRequest(request *certificatesv1.CertificateSigningRequest) {
	if len(request.Status.Conditions) > 0 {
		request.Spec = certificatesv1.CertificateSigningRequestSpec{Username: request.Spec.Username, SignerName: request.Spec.SignerName}
		answer := certificatesv1.CertificateSigningRequestCondition{Type: request.Status.Conditions[0].Type}
		request.Status = certificatesv1.CertificateSigningRequestStatus{Conditions: []certificatesv1.CertificateSigningRequestCondition{answer}}
	}
}

func identity(meta metav1.ObjectMeta) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name:              meta.Name,
		Namespace:         meta.Namespace,
		UID:               meta.UID,
		ResourceVersion:   meta.ResourceVersion,
		CreationTimestamp: meta.CreationTimestamp,
		DeletionTimestamp: meta.DeletionTimestamp,
	}
}

// pick copies, because a map keeps its memory when keys are deleted.
func pick(all map[string]string, keep func(key string) bool) map[string]string {
	var picked map[string]string
	for key, value := range all {
		if !keep(key) {
			continue
		}
		if picked == nil {
			picked = map[string]string{}
		}
		picked[key] = value
	}
	return picked
}
