package sandbox

import (
	"testing"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOptionsAreTakenAsPeopleTypeThem(t *testing.T) {
	options := Options{Dir: "d", Platform: " vsphere\r\n", Region: " Lab ", ServiceCIDR: "10.0.0.0/16, fd02::/112\n"}
	require.NoError(t, options.complete())
	assert.Equal(t, Options{Dir: "d", Platform: configv1.VSpherePlatformType, Region: "lab", ServiceCIDR: "10.0.0.0/16,fd02::/112"}, options)
}

func TestBadOptionsAreRefusedByName(t *testing.T) {
	for cause, options := range map[string]Options{
		"a directory":         {},
		`platform "Metal"`:    {Dir: "d", Platform: "Metal"},
		`region "a: b"`:       {Dir: "d", Region: "a: b"},
		`network "10.0.0.0"`:  {Dir: "d", ServiceCIDR: "10.0.0.0"},
		"-1s is negative":     {Dir: "d", RebootTime: -time.Second},
		"BYOH hosts is -1":    {Dir: "d", BYOH: -1},
		"BYOH hosts is 2001":  {Dir: "d", BYOH: MaxStartingHosts + 1},
		"Machines is 2001":    {Dir: "d", UpstreamMachines: MaxStartingHosts + 1},
		"MB is 2001":          {Dir: "d", PayloadMB: MaxPayloadMB + 1},
		"None has no Machine": {Dir: "d", Platform: "None", UpstreamMachines: 1},
		"run `make build`":    {Dir: "d", Bin: t.TempDir()},
	} {
		_, err := Start(t.Context(), options)
		assert.ErrorContains(t, err, cause)
	}
}
