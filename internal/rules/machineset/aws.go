package machineset

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/winch-operator/winch/internal/rules/finding"
)

var (
	// Graviton families have a g straight after the generation: m6g and g5g, but not g4dn.
	awsArm = regexp.MustCompile(`^(a1|[a-z]+[0-9]+g[a-z-]*)\.`)
	// A hyphen starts the suffix of a Local Zone or a Wavelength Zone.
	awsZoneSuffix = regexp.MustCompile(`^[a-z-]`)
)

type aws struct {
	machinev1beta1.AWSMachineProviderConfig
}

func (*aws) platform() configv1.PlatformType { return configv1.AWSPlatformType }

func (s *aws) unmarshal(raw []byte) error { return json.Unmarshal(raw, &s.AWSMachineProviderConfig) }

func (s *aws) fits() bool { return ptr.Deref(s.AMI.ID, "") != "" }

func (s *aws) userData() string {
	return ptr.Deref(s.UserDataSecret, corev1.LocalObjectReference{}).Name
}

func (s *aws) checkZone(cluster Cluster, _ bool) finding.List {
	zone, region := s.Placement.AvailabilityZone, cmp.Or(s.Placement.Region, cluster.Region)
	suffix, inRegion := strings.CutPrefix(zone, region)
	if zone == "" || region == "" || inRegion && awsZoneSuffix.MatchString(suffix) {
		return nil
	}
	fault := awsZone.Deny(specPath+".placement.availabilityZone", zone,
		"is not a zone of region %.64q; use the zone of your subnet, such as %.64q", region, region+"a")
	if ptr.Deref(s.Subnet.ID, "") != "" {
		// The provider then leaves the zone to the subnet.
		fault = fault.AsWarning()
	}
	return finding.List{fault}
}

func (s *aws) checkWindows(c *check) {
	c.cloudUserData(s)
	c.region(".placement.region", s.Placement.Region)
	c.requireImage(s)
	c.architecture(".instanceType", s.InstanceType, awsArm, "m6i.xlarge")
	for i, device := range s.BlockDevices {
		// The root device is the one without a name.
		if ptr.Deref(device.DeviceName, "") == "" && device.EBS != nil {
			c.diskSize(fmt.Sprintf(".blockDevices[%d].ebs.volumeSize", i), ptr.Deref(device.EBS.VolumeSize, 0), smallestImageGiB)
		}
	}
}

func (s *aws) image() (field, name string) {
	if id := ptr.Deref(s.AMI.ID, ""); id != "" || len(s.AMI.Filters) == 0 {
		return ".ami.id", cmp.Or(id, ptr.Deref(s.AMI.ARN, ""))
	}
	var values []string
	for _, filter := range s.AMI.Filters {
		values = append(values, filter.Values...)
	}
	return ".ami.filters", strings.Join(values, " ")
}
