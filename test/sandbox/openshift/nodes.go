package openshift

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// LinuxNode is the Node of an instance that runs Linux, which is Ready from the start.
func (c Cluster) LinuxNode(instance Instance, role string) *corev1.Node {
	capacity := corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse("4"), corev1.ResourceMemory: resource.MustParse("16Gi"), corev1.ResourcePods: resource.MustParse("250"),
	}
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: instance.NodeName, Labels: map[string]string{
			corev1.LabelOSStable:              "linux",
			corev1.LabelArchStable:            "amd64",
			corev1.LabelHostname:              instance.ComputerName,
			"node.openshift.io/os_id":         "rhcos",
			"node-role.kubernetes.io/" + role: "",
		}},
		Status: corev1.NodeStatus{
			Addresses:   instance.Addresses(),
			Capacity:    capacity,
			Allocatable: capacity,
			Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady"}},
			NodeInfo:    corev1.NodeSystemInfo{OperatingSystem: "linux", Architecture: "amd64", KubeletVersion: c.Version},
		},
	}
	c.Locate(node, instance)
	return node
}

// Locate writes on a Node what a cloud controller knows of its instance.
func (c Cluster) Locate(node *corev1.Node, instance Instance) {
	if node.Spec.ProviderID == "" {
		node.Spec.ProviderID = instance.ProviderID
	}
	if instance.Zone != "" {
		metav1.SetMetaDataLabel(&node.ObjectMeta, corev1.LabelTopologyRegion, c.Region)
		metav1.SetMetaDataLabel(&node.ObjectMeta, corev1.LabelTopologyZone, instance.Zone)
	}
}

// Addresses are those that the cloud reports for the instance.
func (i Instance) Addresses() []corev1.NodeAddress {
	return []corev1.NodeAddress{
		{Type: corev1.NodeInternalIP, Address: i.Address.String()},
		{Type: corev1.NodeInternalDNS, Address: i.NodeName},
		{Type: corev1.NodeHostName, Address: i.NodeName},
	}
}

// NodeReady reads a Node's Ready condition.
func NodeReady(node *corev1.Node) bool {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition.Status == corev1.ConditionTrue
		}
	}
	return false
}
