package render

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"testing"

	configv1 "github.com/openshift/api/config/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	kubeletv1beta1 "k8s.io/kubelet/config/v1beta1"
	"sigs.k8s.io/yaml"

	"github.com/winch-operator/winch/internal/hostspec"
)

var acceptCores = flag.Bool("accept-cores", false, "rewrite testdata/core")

const coreChanged = `The core that %s hosts get has changed. A release with this change rolls through every node of every
cluster, and drains each one if pods depend on the service or file that changed. If that is meant, say so in
CHANGELOG.md, then run: go test ./internal/spec/render -run TestCoreIsAsReleased -accept-cores`

func TestCoreIsAsReleased(t *testing.T) {
	for _, platform := range []configv1.PlatformType{"AWS", "Azure", "GCP", "VSphere", "Nutanix", "None"} {
		cluster := snapshotOn(platform)
		if platform != "None" {
			cluster.Settings.Cloud.Provider = "external"
		}
		path, rendered := filepath.Join("testdata", "core", string(platform)+".yaml"), readable(t, *specOf(t, cluster, release).Core)
		if *acceptCores {
			require.NoError(t, os.WriteFile(path, []byte(rendered), 0o600))
		}
		golden, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, string(golden), rendered, coreChanged, platform)
	}
}

// readable gives the files' content as text, so that a difference can be reviewed.
func readable(t *testing.T, core hostspec.Core) string {
	contents := map[string]string{}
	for i, file := range core.Files {
		if file.Blob == nil {
			contents[file.Path], core.Files[i].Content = string(file.Content), nil
		}
	}
	text, err := yaml.Marshal(struct {
		Core     hostspec.Core     `json:"core"`
		Contents map[string]string `json:"contents"`
	}{core, contents})
	require.NoError(t, err)
	return string(text)
}

// A kubelet that is given any threshold drops its defaults for the others.
func TestKubeletEvictsOnEachSignalThatWindowsHas(t *testing.T) {
	var config kubeletv1beta1.KubeletConfiguration
	require.NoError(t, json.Unmarshal([]byte(filesOf(specOf(t, snapshotOn("None"), release))[kubeletConfigPath]), &config))
	assert.Equal(t, map[string]string{"memory.available": "500Mi", "nodefs.available": "10%", "imagefs.available": "15%"}, config.EvictionHard)
}
