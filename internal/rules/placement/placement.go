// Package placement finds the labels, annotations and objects that were meant for Winch, but that it would never read
// because they are misspelt or in the wrong place. It only warns.
package placement

import (
	"slices"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/rules/finding"
)

// place is a set of the kinds of object that Winch tells apart.
type place int

const (
	managedMachine place = 1 << iota
	otherMachine
	machineSet
	listedRecord
	windowsNode
	fleet
	keyring
	imageSettings
	elsewhere

	anyMachine = managedMachine | otherMachine
	anyRecord  = managedMachine | listedRecord
)

// Check gives the findings in any object's metadata. Winch's namespace is empty if it is not known, and the object's
// if the command that applies it will set it.
func Check(object *metav1.PartialObjectMetadata, namespace string) finding.List {
	return append(checkName(object, namespace), checkKeys("metadata", object.Labels, object.Annotations, placeOf(object, namespace))...)
}

// CheckMachineSet gives the findings in a MachineSet's metadata, and in what it passes on to Machines and Nodes.
func CheckMachineSet(set *machinev1beta1.MachineSet) finding.List {
	template := set.Spec.Template
	// People repeat the template's labels on the set, which does no harm.
	labels := map[string]string{}
	for key, value := range set.Labels {
		if template.Labels[key] != value {
			labels[key] = value
		}
	}
	return slices.Concat(
		checkKeys("metadata", labels, set.Annotations, machineSet),
		checkKeys("spec.template.metadata", template.Labels, template.Annotations, placeOfMachine(template.Labels)),
		checkKeys("spec.template.spec.metadata", template.Spec.Labels, template.Spec.Annotations, windowsNode),
	)
}

func placeOf(object *metav1.PartialObjectMetadata, namespace string) place {
	own := mayBeIn(object, namespace)
	switch kind := object.Kind; {
	case kind == "Machine" && mayBeIn(object, names.MachineAPINamespace):
		return placeOfMachine(object.Labels)
	case kind == "Node" && record.WindowsNode(object):
		return windowsNode
	case kind == "ConfigMap" && own && object.Name == names.FleetConfigMap:
		return fleet
	case kind == "ConfigMap" && own && object.Labels[names.RecordLabel] == "true":
		return listedRecord
	case kind == "ConfigMap" && own && object.Labels[names.RecordCopyLabel] == "true":
		return managedMachine
	case kind == "Secret" && own && object.Name == names.KeyringSecret:
		return keyring
	case kind == "Image" && object.Name == names.ImageSettings:
		return imageSettings
	default:
		return elsewhere
	}
}

func placeOfMachine(labels map[string]string) place {
	if record.ManagedMachine(&metav1.ObjectMeta{Namespace: names.MachineAPINamespace, Labels: labels}) {
		return managedMachine
	}
	return otherMachine
}

// mayBeIn reports whether an object may end up in a namespace. An unknown one is Winch's, which is surely neither of
// the two where things land by mistake.
func mayBeIn(object metav1.Object, namespace string) bool {
	actual := object.GetNamespace()
	if namespace == "" {
		return actual != metav1.NamespaceDefault && actual != names.MachineAPINamespace
	}
	return actual == "" || actual == namespace
}
