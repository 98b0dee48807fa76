package machineset

import (
	"encoding/json"

	configv1 "github.com/openshift/api/config/v1"
	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/winch-operator/winch/internal/rules/finding"
)

type vsphere struct {
	machinev1beta1.VSphereMachineProviderSpec
}

func (*vsphere) platform() configv1.PlatformType { return configv1.VSpherePlatformType }

func (s *vsphere) unmarshal(raw []byte) error {
	return json.Unmarshal(raw, &s.VSphereMachineProviderSpec)
}

func (s *vsphere) fits() bool { return s.Template != "" }

func (s *vsphere) userData() string {
	return ptr.Deref(s.UserDataSecret, corev1.LocalObjectReference{}).Name
}

func (*vsphere) checkZone(Cluster, bool) finding.List { return nil }

func (s *vsphere) checkWindows(c *check) {
	c.userData(s)
	c.requireImage(s)
	c.diskSize(".diskGiB", int64(s.DiskGiB), smallestImageGiB)
}

func (s *vsphere) image() (field, name string) { return ".template", s.Template }
