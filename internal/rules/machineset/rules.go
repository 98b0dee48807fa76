package machineset

import "github.com/winch-operator/winch/internal/rules/finding"

var (
	specUnreadable = finding.Declare("provider-spec", "The provider spec is absent, or the platform's provider could not decode it")
	specForeign    = finding.Declare("provider-foreign", "The provider spec is another platform's")
	specKind       = finding.Declare("provider-kind", "The provider spec fits, but has another platform's `kind`")
	specField      = finding.Declare("provider-field", "The provider spec has a field that the provider does not know")

	osIDCase    = finding.Declare("os-id-case", "The os-id label is `Windows` in the wrong letter case")
	osIDMissing = finding.Declare("os-id-missing", "The template lacks the os-id label, yet looks like Windows")
	osIDNutanix = finding.Declare("os-id-nutanix", "On Nutanix, the template names `windows-user-data` without the os-id label")

	userDataLinux   = finding.Declare("user-data-linux", "On AWS, Azure or GCP, the user data is Linux's, or is left out")
	userDataOther   = finding.Declare("user-data-other", "The user data is any other Secret than `windows-user-data`")
	userDataMissing = finding.Declare("user-data-missing", "`windows-user-data` does not exist yet")

	regionForeign   = finding.Declare("region", "On AWS, Azure or GCP, the region is not the cluster's")
	gcpZoneForm     = finding.Declare("gcp-zone-form", "The zone is not the region plus a suffix. Linux too")
	gcpZoneAbsent   = finding.Declare("gcp-zone-absent", "The region has no such zone, and nothing in the cluster runs there. Linux too")
	gcpZoneUnknown  = finding.Declare("gcp-zone-unknown", "The region, or a zone with a long suffix, is unknown to Winch. Linux too")
	awsZone         = finding.Declare("aws-zone", "The zone is not in the region; only a warning when `subnet.id` is set. Linux too")
	azureZone       = finding.Declare("azure-zone", "The zone is not a number; only a warning for a number other than 1 to 3. Linux too")
	nutanixDomain   = finding.Declare("failure-domain", "On Nutanix, the failure domain is not one of the cluster's")
	nameRefused     = finding.Declare("name", "On Azure, the name has over 9 characters or a dot; on GCP, a leading digit or a dot")
	nameUnsupported = finding.Declare("vsphere-name", "On vSphere, the name has over 9 characters")

	azureOSType   = finding.Declare("azure-os-type", "`osDisk.osType` is not exactly `Windows`")
	imageLinux    = finding.Declare("image-linux", "On Azure or GCP, the image is RHCOS, or is left out")
	imageMissing  = finding.Declare("image-missing", "On AWS, vSphere or Nutanix, the image is left out")
	imageName     = finding.Declare("image-name", "The name of the image or template contains `rhcos`, or a Linux MachineSet boots it")
	imageForeign  = finding.Declare("image-foreign", "The image is named as another platform names them")
	imageRelease  = finding.Declare("image-release", "The image's name shows a release of Windows Server that the platform does not support")
	imageBuild    = finding.Declare("image-build", "The autoscaler is told another Windows build than the image's name shows")
	sizeArm       = finding.Declare("arm", "The machine size is of a known Arm family")
	diskSmall     = finding.Declare("disk-size", "The boot disk is smaller than the stock Windows image")
	gcpScript     = finding.Declare("gcp-script", "`gcpMetadata` replaces the first-boot script")
	workerLabels  = finding.Declare("worker-labels", "The Node's worker label, or the Machine's role or type label, is absent")
	clusterLabel  = finding.Declare("cluster-label", "The cluster label is not this cluster's infrastructure name")
	namespace     = finding.Declare("namespace", "The namespace is not `openshift-machine-api`")
	platformOther = finding.Declare("platform", "The platform is not AWS, Azure, GCP, vSphere or Nutanix")
	scaleFromZero = finding.Declare("scale-from-zero", "The autoscaler may empty the set, and would then take it for Linux")
)
