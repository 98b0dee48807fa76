package machineset

import (
	"regexp"
	"strconv"
)

// The checks in this file are shared by several platforms. Each field is relative to the provider spec.

// smallestImageGiB is the size of the smallest stock image of Windows Server.
const smallestImageGiB = 30

func (c *check) region(field, region string) {
	if region != "" && c.cluster.Region != "" && region != c.cluster.Region {
		c.add(regionForeign.Warn(specPath+field, region, "is not the cluster's region, so the hosts may never join; use %s", c.cluster.Region))
	}
}

func (c *check) architecture(field, size string, arm *regexp.Regexp, example string) {
	if arm.MatchString(size) {
		c.add(sizeArm.Deny(specPath+field, size, "has an Arm processor, and Windows nodes need x86-64; choose one such as %s", example))
	}
}

func (c *check) diskSize(field string, size, floor int64) {
	if size > 0 && size < floor {
		c.add(diskSmall.Warn(specPath+field, strconv.FormatInt(size, 10),
			"is smaller than the stock Windows image, so the cloud may refuse it; use at least %d", floor))
	}
}
