package machineset

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"github.com/winch-operator/winch/internal/names"
)

const (
	gcpImageGiB  = 50
	gcpScriptKey = "sysprep-specialize-script-ps1"
)

var gcpArm = regexp.MustCompile(`^(t2a|c4a|n4a)-`)

type gcp struct {
	machinev1beta1.GCPMachineProviderSpec
}

func (*gcp) platform() configv1.PlatformType { return configv1.GCPPlatformType }

func (s *gcp) unmarshal(raw []byte) error { return yaml.Unmarshal(raw, &s.GCPMachineProviderSpec) }

func (s *gcp) fits() bool { return s.Zone != "" }

func (s *gcp) userData() string {
	return ptr.Deref(s.UserDataSecret, corev1.LocalObjectReference{}).Name
}

func (s *gcp) checkWindows(c *check) {
	script := slices.IndexFunc(s.Metadata, func(m *machinev1beta1.GCPMetadata) bool { return m != nil && m.Key == gcpScriptKey })
	if script >= 0 {
		c.add(gcpScript.Warn(fmt.Sprintf("%s.gcpMetadata[%d].key", specPath, script), gcpScriptKey,
			"replaces the script in %s; remove it, unless your script sets up SSH with the current key", names.UserDataSecret))
	}
	if script < 0 || !linuxUserData.MatchString(s.userData()) {
		c.cloudUserData(s)
	}
	c.region(".region", s.Region)
	s.checkBootDisk(c)
	c.architecture(".machineType", s.MachineType, gcpArm, "n2-standard-4")
}

func (s *gcp) checkBootDisk(c *check) {
	const fix = "boot from an image such as projects/windows-cloud/global/images/family/windows-2022-core"
	if len(s.Disks) == 0 {
		c.add(imageLinux.Deny(specPath+".disks", "", "is missing, and the default is RHCOS; %s", fix))
		return
	}
	field, disk := s.bootDisk()
	inProject := func(project string) bool { return strings.Contains("/"+disk.Image, "/"+project+"/") }
	switch {
	case disk.Image == "":
		c.add(imageLinux.Deny(specPath+field+".image", "", "is missing, and the default is RHCOS; %s", fix))
	case inProject("rhcos-cloud"):
		c.add(imageLinux.Deny(specPath+field+".image", disk.Image, "is RHCOS, which is Linux; %s", fix))
	case inProject("windows-cloud"):
		c.diskSize(field+".sizeGb", disk.SizeGB, gcpImageGiB)
	default:
		c.diskSize(field+".sizeGb", disk.SizeGB, smallestImageGiB)
	}
}

func (s *gcp) bootDisk() (field string, disk machinev1beta1.GCPDisk) {
	boot := max(0, slices.IndexFunc(s.Disks, func(d *machinev1beta1.GCPDisk) bool { return d != nil && d.Boot }))
	if boot < len(s.Disks) {
		disk = ptr.Deref(s.Disks[boot], disk)
	}
	return fmt.Sprintf(".disks[%d]", boot), disk
}

func (s *gcp) image() (field, name string) {
	field, disk := s.bootDisk()
	return field + ".image", disk.Image
}
