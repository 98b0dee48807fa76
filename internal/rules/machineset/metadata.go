package machineset

import (
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"

	"github.com/winch-operator/winch/internal/names"
)

func labelPath(labels, key string) string { return labels + "[" + key + "]" }

// nearMisses looks for signs that a MachineSet which is not Windows was meant to be. The spec may be nil.
func (c *check) nearMisses(spec providerSpec) {
	field, osID := labelPath(labelsPath, names.OSIDLabel), c.set.Spec.Template.Labels[names.OSIDLabel]
	wrongCase := strings.EqualFold(osID, names.Windows) && !c.ignored()
	if wrongCase {
		c.add(osIDCase.Deny(field, osID, "letter case counts, so these Machines would never join; write %s", names.Windows))
	}
	if spec != nil && spec.platform() == configv1.NutanixPlatformType && spec.userData() == names.UserDataSecret {
		c.add(osIDNutanix.Deny(field, osID, "is not %s, so Nutanix would read %s as Ignition and make no VM; set it to %[1]s",
			names.Windows, names.UserDataSecret))
	} else if sign := c.signOfWindows(spec); sign != "" && !wrongCase && !c.ignored() {
		c.add(osIDMissing.Warn(field, osID, "is not %s, though %s; set it, or add the label %s=true for hosts you list yourself",
			names.Windows, sign, names.IgnoreLabel))
	}
}

func (c *check) signOfWindows(spec providerSpec) string {
	azure, onAzure := spec.(*azure)
	switch {
	case c.set.Labels[names.OSIDLabel] == names.Windows:
		return "metadata.labels has it"
	case c.set.Spec.Template.Spec.Labels[names.OSIDLabel] == names.Windows:
		return nodeLabelsPath + " has it"
	case c.set.Spec.Selector.MatchLabels[names.OSIDLabel] == names.Windows:
		return "spec.selector has it"
	case spec != nil && spec.userData() == names.UserDataSecret:
		return "the template names " + names.UserDataSecret
	case onAzure && azure.OSDisk.OSType == names.Windows:
		return "osDisk.osType is"
	default:
		return ""
	}
}

// metadata checks all of a Windows MachineSet that lies outside its provider spec.
func (c *check) metadata() {
	if !c.ignored() {
		c.workerLabels()
	}
	const label = machinev1beta1.MachineClusterIDLabel
	if name, found := c.set.Spec.Template.Labels[label]; found && c.cluster.Name != "" && name != c.cluster.Name {
		c.add(clusterLabel.Warn(labelPath(labelsPath, label), name, "is another cluster's name; this one is %s", c.cluster.Name))
	}
	// A file may leave its namespace to the command that applies it.
	if c.set.Namespace != "" && c.set.Namespace != names.MachineAPINamespace {
		c.add(namespace.Warn("metadata.namespace", c.set.Namespace, "no Machine here will join; use %s", names.MachineAPINamespace))
	}
	if c.set.Annotations[names.AutoscalerMinSize] == "0" && !c.tellsAutoscaler() {
		c.add(scaleFromZero.Warn(labelPath(nodeLabelsPath, corev1.LabelOSStable), c.set.Spec.Template.Spec.Labels[corev1.LabelOSStable],
			"is not windows, so the autoscaler would never grow this set from zero for a Windows pod; set it to windows"))
	}
}

func (c *check) workerLabels() {
	template := c.set.Spec.Template
	if _, found := template.Spec.Labels[names.WorkerLabel]; !found {
		c.add(workerLabels.Warn(labelPath(nodeLabelsPath, names.WorkerLabel), "", `is missing; add it with the value ""`))
	}
	for _, label := range []string{names.MachineRoleLabel, names.MachineTypeLabel} {
		if _, found := template.Labels[label]; !found {
			c.add(workerLabels.Warn(labelPath(labelsPath, label), "", "is missing; add it with the value worker"))
		}
	}
}

// tellsAutoscaler reports whether the autoscaler can learn the operating system without a Node to look at.
func (c *check) tellsAutoscaler() bool {
	const windows = string(corev1.Windows)
	return c.set.Spec.Template.Spec.Labels[corev1.LabelOSStable] == windows || CapacityLabels(c.set)[corev1.LabelOSStable] == windows
}
