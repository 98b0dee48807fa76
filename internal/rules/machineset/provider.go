package machineset

import (
	"encoding/json"
	"maps"
	"slices"

	configv1 "github.com/openshift/api/config/v1"
	machinev1beta1 "github.com/openshift/api/machine/v1beta1"

	"github.com/winch-operator/winch/internal/rules/finding"
)

// providerSpec is one platform's provider spec, with the rules that read it.
type providerSpec interface {
	platform() configv1.PlatformType
	// unmarshal uses the same decoder as the platform's provider. All skip unknown fields and ignore the case of keys,
	// and the YAML one also takes a number for a string.
	unmarshal(raw []byte) error
	// fits reports whether the spec has the field that this platform needs and never fills in by default.
	fits() bool
	userData() string
	// image gives the field that names the boot image, relative to the provider spec, and its value.
	image() (field, name string)
	checkZone(cluster Cluster, allowUnknown bool) finding.List
	checkWindows(*check)
}

var kinds = map[configv1.PlatformType]string{
	configv1.AWSPlatformType:     "AWSMachineProviderConfig",
	configv1.AzurePlatformType:   "AzureMachineProviderSpec",
	configv1.GCPPlatformType:     "GCPMachineProviderSpec",
	configv1.VSpherePlatformType: "VSphereMachineProviderSpec",
	configv1.NutanixPlatformType: "NutanixMachineProviderConfig",
}

// kindOf gives "" for a kind that cannot be read. Whether that is a fault is up to the provider's decoder.
func kindOf(provider machinev1beta1.ProviderSpec) string {
	var header struct{ Kind string }
	if provider.Value != nil {
		_ = json.Unmarshal(provider.Value.Raw, &header)
	}
	return header.Kind
}

// platformOf gives the platform whose kind this is, or "".
func platformOf(kind string) configv1.PlatformType {
	for platform, own := range kinds {
		if own == kind {
			return platform
		}
	}
	return ""
}

// decode gives the provider spec, or else the reason why no rule can read it.
func decode(provider machinev1beta1.ProviderSpec, platform configv1.PlatformType) (providerSpec, finding.List) {
	if platform != "" && kinds[platform] == "" {
		return nil, finding.List{platformOther.Warn(labelsPath, "",
			"platform %s has no Windows Machines; list the hosts in the windows-instances ConfigMap instead", platform)}
	}
	if provider.Value == nil || len(provider.Value.Raw) == 0 {
		return nil, finding.List{specUnreadable.Deny(specPath, "", "is missing, so no VM can be made; start from oc winch machineset")}
	}
	kind := kindOf(provider)
	claimed := platformOf(kind)
	if platform == "" {
		platform = claimed
	}
	if platform == "" {
		return nil, finding.List{platformOther.Warn(specPath+".kind", kind,
			"names no supported platform, so the provider spec is not checked; set the kind of your platform")}
	}

	spec := emptySpec(platform)
	err := spec.unmarshal(provider.Value.Raw)
	if claimed != "" && claimed != platform && !spec.fits() {
		return nil, finding.List{specForeign.Deny(specPath+".kind", kind,
			"is for %s, but this cluster runs on %s; write one of kind %s, starting from oc winch machineset", claimed, platform, kinds[platform])}
	}
	if err != nil {
		return nil, finding.List{specUnreadable.Deny(specPath, "", "the %s provider cannot read it: %.300q; correct that field", platform, err)}
	}
	return spec, nil
}

// decodePartly gives whatever can be read of a provider spec that decode refuses, or nil.
func decodePartly(provider machinev1beta1.ProviderSpec, platform configv1.PlatformType) providerSpec {
	var fields map[string]json.RawMessage
	spec := emptySpec(platform)
	if spec == nil || provider.Value == nil || json.Unmarshal(provider.Value.Raw, &fields) != nil {
		return nil
	}
	// The decoders go on past a value of the wrong type, but stop at a bad quantity or time.
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		field, _ := json.Marshal(map[string]json.RawMessage{name: fields[name]})
		_ = spec.unmarshal(field)
	}
	return spec
}

// emptySpec gives nil for a platform that has no Windows Machines.
func emptySpec(platform configv1.PlatformType) providerSpec {
	for _, spec := range []providerSpec{&aws{}, &azure{}, &gcp{}, &vsphere{}, &nutanix{}} {
		if spec.platform() == platform {
			return spec
		}
	}
	return nil
}

func (c *check) kind(spec providerSpec) {
	kind := kindOf(c.set.Spec.Template.Spec.ProviderSpec)
	if claimed := platformOf(kind); claimed != "" && claimed != spec.platform() {
		c.add(specKind.Warn(specPath+".kind", kind, "is for %s; set it to %s", claimed, kinds[spec.platform()]))
	}
}
