package machineset

import (
	"regexp"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/rules/finding"
)

// Builds gives the windows-build label of each release of Windows Server that can be a node.
var Builds = map[string]string{"2019": "10.0.17763", "2022": "10.0.20348", "2025": "10.0.26100"}

// A year counts only straight after a word for Windows: elsewhere it may be the date on which the image was made.
var releaseInName = regexp.MustCompile(`(?i)(?:win|windows|server|\bws?)[-_ :]*(?:20|2k)(12|16|19|22|25)(?:\D|$)`)

var imageForms = map[configv1.PlatformType]*regexp.Regexp{
	configv1.AWSPlatformType:   regexp.MustCompile(`^ami-[0-9a-f]+$`),
	configv1.AzurePlatformType: regexp.MustCompile(`(?i)^/(subscriptions|resourceGroups)/|^[\w.-]+(:[\w.-]+){3}$`),
	configv1.GCPPlatformType:   regexp.MustCompile(`(^|/)global/images/`),
}

// ReleaseOf gives the release of Windows Server that an image's name shows, or "".
func ReleaseOf(image string) string {
	// In a path, the last name is the image's own.
	if matches := releaseInName.FindAllStringSubmatch(image, -1); matches != nil {
		return "20" + matches[len(matches)-1][1]
	}
	return ""
}

// ForeignImage gives the other platform whose images are named in this way, or "".
func ForeignImage(image string, platform configv1.PlatformType) configv1.PlatformType {
	for _, other := range []configv1.PlatformType{configv1.AWSPlatformType, configv1.AzurePlatformType, configv1.GCPPlatformType} {
		if other != platform && imageForms[other].MatchString(image) {
			return other
		}
	}
	return ""
}

// requireImage is for the platforms on which Machine API fills in no default.
func (c *check) requireImage(spec providerSpec) {
	if field, image := spec.image(); image == "" {
		c.add(imageMissing.Deny(specPath+field, "", "is missing, so no VM can be made; name a Windows Server image"))
	}
}

// image reads what it can from the image's name. One that says nothing draws no finding.
func (c *check) image(spec providerSpec) {
	field, image := spec.image()
	field = specPath + field
	refused := slices.ContainsFunc(c.findings, func(f finding.Finding) bool { return f.Rule == imageLinux.Name })
	if image == "" || refused {
		return
	}
	if other := ForeignImage(image, spec.platform()); other != "" {
		c.add(imageForeign.Warn(field, image, "looks like an image on %s; name one on %s", other, spec.platform()))
	} else if strings.Contains(strings.ToLower(image), "rhcos") {
		c.add(imageName.Warn(field, image, "looks like RHCOS, which is Linux; name a Windows Server image"))
	} else if linux := c.linuxSetBooting(image); linux != "" {
		c.add(imageName.Warn(field, image, "is the image of the Linux MachineSet %s; name a Windows Server image", linux))
	} else if release := ReleaseOf(image); release != "" {
		c.release(field, image, release, spec.platform())
	}
}

func (c *check) linuxSetBooting(image string) string {
	if c.cluster.LinuxImages == nil || c.cluster.LinuxImages()[image] == c.set.Name {
		return ""
	}
	return c.cluster.LinuxImages()[image]
}

func (c *check) release(field, image, release string, platform configv1.PlatformType) {
	build, known := Builds[release]
	takes2019 := platform == configv1.AWSPlatformType || platform == configv1.AzurePlatformType
	if !known || release == "2019" && !takes2019 {
		c.add(imageRelease.Warn(field, image, "looks like Windows Server %s, which is not supported on %s; use 2022 or later", release, platform))
	}
	if told := CapacityLabels(c.set)[corev1.LabelWindowsBuild]; known && told != "" && told != build {
		c.add(imageBuild.Warn(labelPath("metadata.annotations", names.CapacityLabels), told,
			"is not the build of Windows Server %s, so the set would grow for the wrong pods; set %s=%s", release, corev1.LabelWindowsBuild, build))
	}
}
