package packages

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/blang/semver/v4"
	"github.com/operator-framework/api/pkg/manifests"
	"github.com/operator-framework/api/pkg/validation"
	interfaces "github.com/operator-framework/api/pkg/validation/interfaces"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

// validators are all that need no network and are not deprecated.
var validators = interfaces.Validators{
	validation.ClusterServiceVersionValidator, validation.CustomResourceDefinitionValidator, validation.BundleValidator,
	validation.ObjectValidator, validation.OperatorHubV2Validator, validation.StandardCapabilitiesValidator,
	validation.StandardCategoriesValidator, validation.AlphaDeprecatedAPIsValidator, validation.GoodPracticesValidator,
}

type catalogDocument struct {
	Schema, Name, DefaultChannel, Image string
	Entries                             []struct {
		Name, SkipRange string
		Skips           []string
	}
	Properties []struct {
		Type  string
		Value json.RawMessage
	}
	RelatedImages []struct{ Image string }
}

func checkOLM(t *testing.T, out string) {
	catalogImage, root := readImage(t, out, "winch-catalog-image.tar")
	run(t, out, "diff", "-r", "catalog", filepath.Join(root, catalogImage.Labels["operators.operatorframework.io.index.configs.v1"]))
	catalog := map[string]catalogDocument{}
	for decoder := json.NewDecoder(bytes.NewReader(read(t, out, "catalog/winch/catalog.json"))); decoder.More(); {
		var document catalogDocument
		require.NoError(t, decoder.Decode(&document))
		catalog[document.Schema+" "+document.Name] = document
	}
	assert.Equal(t, "stable-4.21", catalog["olm.package winch"].DefaultChannel)
	var imageSet struct {
		Mirror struct{ AdditionalImages []struct{ Name string } }
	}
	require.NoError(t, yaml.Unmarshal(read(t, out, "imageset-config.yaml"), &imageSet))

	releases := [][2]string{{"4.17", "4.18"}, {"4.18", "4.20"}, {"4.19", "4.20"}, {"4.20", "4.22"}, {"4.21", "4.22"}, {"4.22", "5.1"}, {"5.0", "5.1"}}
	assert.Len(t, catalog, 1+2*len(releases))
	previous, payloads := semver.MustParse("0.1.9-ocp.5.0"), map[string]bool{}
	for _, each := range releases {
		release, last := each[0], each[1]
		bundle, err := manifests.GetBundleFromDir(filepath.Join(out, "bundle", release))
		require.NoError(t, err)
		for _, result := range validators.Validate(bundle.ObjectsToValidate()...) {
			assert.Empty(t, result.Errors, release)
			for _, warning := range result.Warnings {
				// That annotation is where OpenShift asks for its highest version.
				assert.Contains(t, warning.Error(), "found olm.properties annotation")
			}
		}
		spec := bundle.CSV.Spec
		assert.Equal(t, []string{"stable-" + release}, bundle.Channels)
		assert.JSONEq(t, `[{"type":"olm.maxOpenShiftVersion","value":"`+last+`"}]`, bundle.CSV.Annotations["olm.properties"])
		for _, mode := range spec.InstallModes {
			assert.Equal(t, mode.Type == "OwnNamespace", mode.Supported)
		}

		head := catalog["olm.channel stable-"+release].Entries[0]
		assert.Equal(t, bundle.CSV.Name, head.Name)
		upgrades := semver.MustParseRange(head.SkipRange)
		assert.True(t, upgrades(previous) && !upgrades(spec.Version.Version), "%s must follow %s", head.Name, previous)
		previous = spec.Version.Version

		listed := catalog["olm.bundle "+head.Name]
		image, root := readImage(t, out, "winch-bundle-images.tar:"+spec.Version.String())
		run(t, out, "diff", "-r", filepath.Join("bundle", release), root)
		assert.Equal(t, "registry.example.com/winch/winch-bundle@"+image.Digest, listed.Image)
		var metadata struct{ Annotations map[string]string }
		require.NoError(t, yaml.Unmarshal(read(t, root, "metadata/annotations.yaml"), &metadata))
		assert.Equal(t, metadata.Annotations, image.Labels)
		properties := map[string]string{}
		for _, property := range listed.Properties {
			properties[property.Type] = string(property.Value)
		}
		assert.Equal(t, `"`+last+`"`, properties["olm.maxOpenShiftVersion"])
		assert.JSONEq(t, `{"packageName":"winch","version":"`+spec.Version.String()+`"}`, properties["olm.package"])

		pod := spec.InstallStrategy.StrategySpec.DeploymentSpecs[0].Spec.Template.Spec
		payloads[pod.InitContainers[0].Image] = true
		for _, container := range append(pod.InitContainers, pod.Containers...) {
			assert.Contains(t, listed.RelatedImages, struct{ Image string }{container.Image})
			assert.Equal(t, release != "5.0" || container.Name == "winch", strings.Contains(container.Image, "@sha256:"), container.Image)
		}
		for _, related := range listed.RelatedImages {
			assert.Contains(t, imageSet.Mirror.AdditionalImages, struct{ Name string }{related.Image})
		}
	}
	assert.Len(t, payloads, len(releases))
}
