package pool

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/winch-operator/winch/api/v1alpha1"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/rules/finding"
)

const maxLabels, maxTaints = 64, 16

var (
	malformedKey = finding.Declare("pool-label-syntax", "A label or taint is not one that a Node can have")
	reservedKey  = finding.Declare("pool-label-reserved", "The kubelet, the cloud, the cluster or Winch sets that label or taint")
	noExecute    = finding.Declare("pool-taint-effect", "A taint's effect is `NoExecute`, or is unknown")
)

// Who sets a label or a taint, by its key or by its prefix with the slash.
var (
	labelOwners = map[string]string{
		names.Prefix: "Winch", names.NodeOSIDLabel: "Winch",
		corev1.LabelHostname: "the kubelet", corev1.LabelOSStable: "the kubelet", corev1.LabelArchStable: "the kubelet",
		corev1.LabelWindowsBuild: "the kubelet", "beta.kubernetes.io/": "the kubelet", "kubelet.kubernetes.io/": "the kubelet",
		corev1.LabelInstanceTypeStable: "the cloud", "topology.kubernetes.io/": "the cloud", "failure-domain.beta.kubernetes.io/": "the cloud",
		"topology.k8s.aws/": "the cloud", "topology.ebs.csi.aws.com/": "the cloud", "topology.disk.csi.azure.com/": "the cloud",
		"topology.gke.io/": "the cloud", "topology.csi.vmware.com/": "the cloud", "machine.openshift.io/": "Machine API",
	}
	taintOwners = map[string]string{
		names.Prefix: "Winch", names.StartupTaint: "Winch", "os": "Winch",
		"node.kubernetes.io/": "Kubernetes", "node.cloudprovider.kubernetes.io/": "the cloud",
		"ToBeDeletedByClusterAutoscaler": "the autoscaler", "DeletionCandidateOfClusterAutoscaler": "the autoscaler",
	}
)

func (c *check) labels(labels map[string]string) {
	if !c.fits("spec.labels", len(labels), maxLabels) {
		return
	}
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		field := "spec.labels[" + key + "]"
		c.keyAndValue(field, field, key, labels[key], labelOwners)
	}
}

func (c *check) taints(taints []v1alpha1.Taint) {
	if !c.fits("spec.taints", len(taints), maxTaints) {
		return
	}
	var earlier []string
	for i, taint := range taints {
		field := item("spec.taints", i)
		c.keyAndValue(field+".key", field+".value", taint.Key, taint.Value, taintOwners)
		c.once(field, taint.Key+":"+string(taint.Effect), &earlier)
		switch taint.Effect {
		case corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule:
		case corev1.TaintEffectNoExecute:
			c.add(noExecute.Deny(field+".effect", string(taint.Effect),
				"would evict the pods of every node at once, past every budget; write NoSchedule").WithHiddenValue(taint.Key))
		default:
			c.add(noExecute.Deny(field+".effect", string(taint.Effect), "write NoSchedule or PreferNoSchedule"))
		}
	}
}

func (c *check) keyAndValue(keyField, valueField, key, value string, owners map[string]string) {
	if owner := ownerOf(key, owners); owner != "" {
		c.add(reservedKey.Deny(keyField, key, "is set by %s; remove it, or use a key of your own such as example.com/tier", owner))
	}
	if len(validation.IsQualifiedName(key)) > 0 {
		c.add(malformedKey.Deny(keyField, key, "write a key such as tier or example.com/tier, with up to 63 characters after the slash"))
	}
	if len(validation.IsValidLabelValue(value)) > 0 {
		c.add(malformedKey.Deny(valueField, value, "write up to 63 letters, digits, hyphens, underscores and dots, with a letter or digit at each end"))
	}
}

func ownerOf(key string, owners map[string]string) string {
	prefix, _, _ := strings.Cut(key, "/")
	return cmp.Or(owners[key], owners[prefix+"/"])
}
