package derive

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"
	machinev1 "github.com/openshift/api/machine/v1"
	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"github.com/winch-operator/winch/internal/names"
)

var errNoInstanceTypes = errors.New("this platform has no instance types: edit the CPUs and memory in the output")

func aws(spec *machinev1beta1.AWSMachineProviderConfig, o Options, _ release) error {
	if !strings.HasPrefix(o.Image, "ami-") {
		return fmt.Errorf("give an AMI's id with --image; this prints Amazon's latest:\n"+
			"aws ssm get-parameter --region %s --name /aws/service/ami-windows-latest/Windows_Server-%s-English-Core-Base --query Parameter.Value --output text",
			spec.Placement.Region, o.Windows)
	}
	spec.AMI = machinev1beta1.AWSResourceReference{ID: &o.Image}
	spec.InstanceType = cmp.Or(o.InstanceType, spec.InstanceType)
	spec.UserDataSecret = &corev1.LocalObjectReference{Name: names.UserDataSecret}

	// The root volume is the one without a name.
	root := slices.IndexFunc(spec.BlockDevices, func(device machinev1beta1.BlockDeviceMappingSpec) bool {
		return device.DeviceName == nil && device.EBS != nil
	})
	if root < 0 {
		root = len(spec.BlockDevices)
		spec.BlockDevices = append(spec.BlockDevices, machinev1beta1.BlockDeviceMappingSpec{EBS: &machinev1beta1.EBSBlockDeviceSpec{VolumeType: new("gp3")}})
	}
	volume := spec.BlockDevices[root].EBS
	volume.VolumeSize = new(max(ptr.Deref(volume.VolumeSize, 0), minDiskGiB))
	return nil
}

func azure(spec *machinev1beta1.AzureMachineProviderSpec, o Options, r release) error {
	image := cmp.Or(o.Image, "MicrosoftWindowsServer:WindowsServer:"+r.azureSKU+":latest")
	switch urn := strings.Split(image, ":"); {
	case strings.HasPrefix(image, "/"):
		spec.Image = machinev1beta1.Image{ResourceID: image}
	case len(urn) == 4 && !slices.Contains(urn, ""):
		spec.Image = machinev1beta1.Image{Publisher: urn[0], Offer: urn[1], SKU: urn[2], Version: urn[3]}
	default:
		return fmt.Errorf("--image %q: give PUBLISHER:OFFER:SKU:VERSION, or a resource id that starts with /resourceGroups/", image)
	}
	spec.VMSize = cmp.Or(o.InstanceType, spec.VMSize)
	spec.UserDataSecret = &corev1.SecretReference{Name: names.UserDataSecret}
	spec.OSDisk.OSType = names.Windows
	spec.OSDisk.DiskSizeGB = max(spec.OSDisk.DiskSizeGB, minDiskGiB)
	return nil
}

func gcp(spec *machinev1beta1.GCPMachineProviderSpec, o Options, r release) error {
	if o.Image == "" && r.gcpFamily == "" {
		return fmt.Errorf("GCP nodes do not run Windows Server %s: choose a later one with --windows", o.Windows)
	}
	spec.MachineType = cmp.Or(o.InstanceType, spec.MachineType)
	spec.UserDataSecret = &corev1.LocalObjectReference{Name: names.UserDataSecret}

	boot := slices.IndexFunc(spec.Disks, func(disk *machinev1beta1.GCPDisk) bool { return disk != nil && disk.Boot })
	if boot < 0 {
		boot, spec.Disks = 0, slices.Insert(spec.Disks, 0, &machinev1beta1.GCPDisk{Boot: true, AutoDelete: true, Type: "pd-ssd"})
	}
	disk := spec.Disks[boot]
	disk.Image = cmp.Or(o.Image, "projects/windows-cloud/global/images/family/"+r.gcpFamily)
	disk.SizeGB = max(disk.SizeGB, minDiskGiB)
	return nil
}

func vsphere(spec *machinev1beta1.VSphereMachineProviderSpec, o Options, _ release) error {
	switch {
	case o.Image == "":
		return errors.New("give the name or path of your Windows VM template with --image")
	case o.InstanceType != "":
		return errNoInstanceTypes
	}
	spec.Template, spec.Snapshot = o.Image, ""
	spec.UserDataSecret = &corev1.LocalObjectReference{Name: names.UserDataSecret}
	spec.DiskGiB = max(spec.DiskGiB, minDiskGiB)
	return nil
}

func nutanix(spec *machinev1.NutanixMachineProviderConfig, o Options, _ release) error {
	switch {
	case o.Image == "":
		return errors.New("give the name or UUID of your Windows image with --image")
	case o.InstanceType != "":
		return errNoInstanceTypes
	case uuid.Validate(o.Image) == nil:
		spec.Image = machinev1.NutanixResourceIdentifier{Type: machinev1.NutanixIdentifierUUID, UUID: &o.Image}
	default:
		spec.Image = machinev1.NutanixResourceIdentifier{Type: machinev1.NutanixIdentifierName, Name: &o.Image}
	}
	spec.UserDataSecret = &corev1.LocalObjectReference{Name: names.UserDataSecret}
	if least := resource.NewQuantity(minDiskGiB<<30, resource.BinarySI); spec.SystemDiskSize.Cmp(*least) < 0 {
		spec.SystemDiskSize = *least
	}
	return nil
}
