package dist

import (
	"bytes"
	"debug/buildinfo"
	"encoding/json"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/blang/semver/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// head is the entry of a channel, with its bundle.
type head struct {
	channelEntry
	*bundle
}

func heads(t *testing.T, fipsModule string) (all []head) {
	p := &packer{Options: Options{Source: "../..", Version: "0.2.0", Repository: "registry.example.com/winch"}, version: semver.MustParse("0.2.0"), out: files{}}
	p.operator.BuildInfo = &buildinfo.BuildInfo{Settings: []debug.BuildSetting{{Key: "GOFIPS140", Value: fipsModule}}}
	for _, step := range []func() error{p.addOperatorImage, p.addInstallYAML, p.addOLM} {
		require.NoError(t, step())
	}
	for decoder := json.NewDecoder(bytes.NewReader(p.out["catalog/winch/catalog.json"])); decoder.More(); {
		var each document
		require.NoError(t, decoder.Decode(&each))
		for _, entry := range each.Entries {
			all = append(all, head{entry, p.bundles[len(all)]})
		}
	}
	return all
}

func TestOLMCanMoveBetweenAnyTwoBundlesOfEitherBuild(t *testing.T) {
	ordinary, fips := heads(t, "off"), heads(t, "v1.0.0")
	assert.Equal(t, "0.2.0-ocp.4.17-fips", fips[0].image.tag, "the manual's loop pushes this")
	all := slices.Concat(ordinary, fips)
	for i, from := range all {
		for j, to := range all {
			reaches := slices.Contains(to.Skips, from.Name) || semver.MustParseRange(to.SkipRange)(from.csv.Spec.Version.Version)
			assert.Equal(t, i != j, reaches, "from %s to %s", from.Name, to.Name)
		}
	}
}
