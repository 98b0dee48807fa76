package placement

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/rules/finding"
)

var (
	objectNamespace = finding.Declare("object-namespace", "The key, the list or the user data is in a namespace where nothing reads it")
	objectKind      = finding.Declare("object-kind", "The list is a Secret, or the key or the user data is a ConfigMap")
	objectName      = finding.Declare("object-name", "In the right namespace, the name is nearly that of the key, the list or the user data")
)

// ObjectNames are the names of the Secrets and the ConfigMap that users make.
var ObjectNames = []string{names.PrivateKeySecret, names.InstanceList, names.UserDataSecret}

func checkName(object *metav1.PartialObjectMetadata, namespace string) finding.List {
	if object.Kind != "Secret" && object.Kind != "ConfigMap" {
		return nil
	}
	meant, kind := finding.Closest(object.Name, ObjectNames), "Secret"
	inPlace := mayBeIn(object, namespace)
	switch meant {
	case "":
		return nil
	case names.InstanceList:
		kind = "ConfigMap"
	case names.UserDataSecret:
		namespace = names.MachineAPINamespace
		inPlace = mayBeIn(object, namespace) || object.Namespace == names.ClusterAPINamespace
	}
	switch {
	case object.Name != meant:
		// A MachineSet may name user data of its own, such as windows-user-data-2.
		if !inPlace || meant == names.UserDataSecret && len(object.Name) > len(meant) {
			return nil
		}
		return finding.List{objectName.Warn("metadata.name", object.Name, "Winch reads only the %s %s; rename this one if it is meant", kind, meant)}
	case !inPlace:
		return finding.List{objectNamespace.Warn("metadata.namespace", object.Namespace,
			"%s has no effect here; it belongs in %s", meant, cmp.Or(namespace, "Winch's namespace, by default "+names.DefaultNamespace))}
	case object.Kind != kind:
		return finding.List{objectKind.Warn("kind", object.Kind, "Winch reads %s only as a %s; make it one", meant, kind)}
	default:
		return nil
	}
}
