package machineset

import (
	"regexp"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/winch-operator/winch/internal/names"
)

const userDataPath = specPath + ".userDataSecret.name"

// Machine API turns an empty name into worker-user-data, unless its webhook is down.
var linuxUserData = regexp.MustCompile(`^((worker|master)-user-data(-managed)?)?$`)

// cloudUserData checks the user data where it is the only way for the SSH key to reach the host.
func (c *check) cloudUserData(spec providerSpec) {
	if name := spec.userData(); linuxUserData.MatchString(name) && !c.ignored() {
		cause := "is user data for Linux"
		if name == "" {
			cause = "is missing"
		}
		c.add(userDataLinux.Deny(userDataPath, name, "%s, so the host would get no SSH server or key; set it to %s", cause, names.UserDataSecret))
		return
	}
	c.userData(spec)
}

// userData checks the user data where the key may also be in the image.
func (c *check) userData(spec providerSpec) {
	switch name := spec.userData(); {
	case c.ignored():
	case name != names.UserDataSecret:
		c.add(userDataOther.Warn(userDataPath, name,
			"is not %s, so it is up to you that it exists and that hosts accept the current key; name %[1]s", names.UserDataSecret))
	case c.cluster.UserDataMissing:
		then := ""
		if spec.platform() == configv1.GCPPlatformType {
			then = ", then delete any Machine that became Failed meanwhile"
		}
		c.add(userDataMissing.Warn(userDataPath, name, "does not exist yet; create the Secret %s, from which Winch makes it%s",
			names.PrivateKeySecret, then))
	}
}
