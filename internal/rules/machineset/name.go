package machineset

import (
	"regexp"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
)

// A Windows computer name has 15 characters, and a Machine's name adds 6 to its MachineSet's.
const maxShortName = 9

// Only the first 58 characters of a MachineSet's name become part of an instance's.
var gcpBadName = regexp.MustCompile(`^([0-9]|.{0,57}\.)`)

// name does not wait for a readable provider spec: a name cannot change, so its faults are best told at once.
func (c *check) name() {
	const field = "metadata.name"
	switch name, platform := c.set.Name, c.platform(); {
	case platform == configv1.AzurePlatformType && (len(name) > maxShortName || strings.Contains(name, ".")):
		c.add(nameRefused.Deny(field, name, "Azure would refuse the computer names made from it; use at most %d characters and no dot", maxShortName))
	case platform == configv1.GCPPlatformType && gcpBadName.MatchString(name):
		c.add(nameRefused.Deny(field, name, "GCP would refuse the instance names made from it; start with a letter and use no dot"))
	case platform == configv1.VSpherePlatformType && len(name) > maxShortName:
		c.add(nameUnsupported.Warn(field, name, "makes computer names that Windows cuts at 15 characters; use at most %d characters", maxShortName))
	}
}
