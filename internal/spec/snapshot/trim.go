package snapshot

import (
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Trim drops from a large input what no snapshot reads. Trimming twice changes nothing.
func Trim(object runtime.Object) {
	switch object := object.(type) {
	case *mcfgv1.MachineConfig:
		object.Labels, object.Annotations, object.OwnerReferences = nil, nil, nil
		object.Spec = mcfgv1.MachineConfigSpec{Config: runtime.RawExtension{Raw: trimIgnition(object.Spec.Config.Raw)}}
	case *mcfgv1.MachineConfigPool:
		rendered := renderedConfig(object)
		object.Spec, object.Status = mcfgv1.MachineConfigPoolSpec{}, mcfgv1.MachineConfigPoolStatus{}
		object.Spec.Configuration.Name = rendered
	}
}
