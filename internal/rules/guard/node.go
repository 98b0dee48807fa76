package guard

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/rules/finding"
)

var linuxAnnotation = finding.Declare("node-not-windows", "One of Winch's annotations is added to, or changed on, a Node that is not Windows")

// Node judges a change to a Node, or a new Node when stored is nil. A Node that the same request relabels as Windows
// does not count as one yet.
func Node(stored, node *corev1.Node) finding.List {
	if stored == nil {
		stored = node.DeepCopy()
		stored.Annotations = nil
	}
	if record.WindowsNode(stored) && record.WindowsNode(node) {
		return nil
	}
	var findings finding.List
	for _, key := range OwnAnnotations(node) {
		if before, found := stored.Annotations[key]; !found || before != node.Annotations[key] {
			findings = append(findings, linuxAnnotation.Deny("metadata.annotations["+key+"]", node.Annotations[key],
				"belongs only on a Windows Node, and %s is not labelled %s=%s; leave the annotation out, or name a Windows Node",
				node.Name, corev1.LabelOSStable, corev1.Windows))
		}
	}
	return findings
}

// OwnAnnotations gives the sorted keys of Winch's annotations on a Node.
func OwnAnnotations(node *corev1.Node) []string {
	var keys []string
	for key := range node.Annotations {
		if names.Ours(key) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}
