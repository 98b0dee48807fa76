package lifecycle

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/names"
)

// maxMarks bounds the labels, and the taints, that are kept. A kubelet could otherwise fill its host's record.
const maxMarks = 100

// marksOf gives what people have put on a Node.
func marksOf(node *corev1.Node) record.Marks {
	marks := record.Marks{Node: node.UID, Cordoned: record.CordonedByOthers(node)}
	for _, key := range slices.Sorted(maps.Keys(node.Labels)) {
		if setByPeople(key) && len(marks.Labels) < maxMarks {
			if marks.Labels == nil {
				marks.Labels = map[string]string{}
			}
			marks.Labels[key] = node.Labels[key]
		}
	}
	for _, taint := range node.Spec.Taints {
		if setByPeople(taint.Key) && len(marks.Taints) < maxMarks {
			marks.Taints = append(marks.Taints, corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: taint.Effect})
		}
	}
	return marks
}

// setByPeople leaves out the keys that the kubelet, the cloud, the autoscaler or Winch gives each Node afresh.
func setByPeople(key string) bool {
	domain, _, qualified := strings.Cut(key, "/")
	if !qualified {
		return key != "os" && !strings.HasSuffix(key, "ClusterAutoscaler")
	}
	under := func(parent string) bool { return domain == parent || strings.HasSuffix(domain, "."+parent) }
	if under("node-role.kubernetes.io") || under(corev1.LabelNamespaceNodeRestriction) {
		return true
	}
	return !under("kubernetes.io") && !under("k8s.io") && key != names.NodeOSIDLabel && !names.Ours(key)
}

// restoreMarks adds what the Node lacks, and overrules nothing that it has.
func restoreMarks(node *corev1.Node, marks record.Marks) {
	for key, value := range marks.Labels {
		if _, has := node.Labels[key]; !has {
			metav1.SetMetaDataLabel(&node.ObjectMeta, key, value)
		}
	}
	for _, taint := range marks.Taints {
		if !slices.ContainsFunc(node.Spec.Taints, func(other corev1.Taint) bool { return taint.MatchTaint(&other) }) {
			node.Spec.Taints = append(node.Spec.Taints, taint)
		}
	}
	node.Spec.Unschedulable = node.Spec.Unschedulable || marks.Cordoned
}
