// Package v1alpha1 holds WindowsPool. After a change here, run `make generate`.
//
// +kubebuilder:object:generate=true
// +groupName=windowsmachineconfig.openshift.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the apiVersion of this package's kinds.
var GroupVersion = schema.GroupVersion{Group: "windowsmachineconfig.openshift.io", Version: "v1alpha1"}

// AddToScheme registers them.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &WindowsPool{}, &WindowsPoolList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
