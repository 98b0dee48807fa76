// Package containerd_test gives rendered files to the loaders of the containerd release that the payload holds.
// The tests of internal/spec/render keep those files equal to what Winch renders.
package containerd_test

import (
	"path/filepath"
	"strings"
	"testing"

	criconfig "github.com/containerd/containerd/pkg/cri/config"
	"github.com/containerd/containerd/remotes/docker"
	hostsconfig "github.com/containerd/containerd/remotes/docker/config"
	serverconfig "github.com/containerd/containerd/services/server/config"
	"github.com/pelletier/go-toml"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const rendered = "../../../internal/spec/render/testdata/containerd"

func TestContainerdKnowsEverySetting(t *testing.T) {
	var server serverconfig.Config
	require.NoError(t, serverconfig.LoadConfig(filepath.Join(rendered, "containerd_conf.toml"), &server))
	assert.Equal(t, 2, server.GetVersion())
	assert.Equal(t, []string{"io.containerd.nri.v1.nri"}, server.DisabledPlugins)

	section := server.Plugins["io.containerd.grpc.v1.cri"]
	require.NoError(t, toml.NewDecoder(strings.NewReader(section.String())).Strict(true).Decode(new(criconfig.PluginConfig)))

	cri := criconfig.DefaultConfig()
	require.NoError(t, section.Unmarshal(&cri))
	_, err := criconfig.ValidatePluginConfig(t.Context(), &cri)
	require.NoError(t, err)
	assert.Equal(t, "mcr.microsoft.com/oss/kubernetes/pause:3.9", cri.SandboxImage)
	assert.Equal(t, `C:\k\cni`, cri.NetworkPluginBinDir)
	assert.Equal(t, `C:\k\cni\config`, cri.NetworkPluginConfDir)
	assert.Equal(t, `C:\k\containerd\registries`, cri.Registry.ConfigPath)
	assert.Len(t, cri.Runtimes, 1)
	assert.Equal(t, "io.containerd.runhcs.v1", cri.Runtimes[cri.DefaultRuntimeName].Type)
}

func TestContainerdResolvesEachMirrorCase(t *testing.T) {
	hostsOf := hostsconfig.ConfigureHosts(t.Context(), hostsconfig.HostOptions{
		HostDir: hostsconfig.HostDirFromRoot(filepath.Join(rendered, "registries")),
	})
	for source, want := range map[string][]string{
		"ordered.example":      {"https://z.example/v2 digests", "https://a.example/v2 tags", "https://m.example/v2 digests", "https://ordered.example/v2 tags"},
		"prefix.example":       {"https://m.example/v2/x digests", "https://prefix.example/v2 tags"},
		"segment.example":      {"https://m.example/v2/segment.example digests", "https://segment.example/v2 tags"},
		"port.example:5000":    {"https://m.example:8443/v2 tags Basic cG9ydDpwdw==", "https://port.example:5000/v2 tags"},
		"docker.io":            {"https://m.example/v2/hub tags", "https://registry-1.docker.io/v2 tags"},
		"sub.wildcard.example": {"https://m.example/v2/any digests", "https://sub.wildcard.example/v2 tags"},
		"blocked.example": {
			"https://private.example/v2/team digests Basic dGVhbTpwdw==", "https://m.example/v2 digests",
			"https://private.example/v2/team digests Basic dGVhbTpwdw==",
		},
	} {
		hosts, err := hostsOf(source)
		require.NoError(t, err)
		var tried []string
		for _, host := range hosts {
			serves := "digests"
			if host.Capabilities.Has(docker.HostCapabilityResolve) {
				serves = "tags"
			}
			parts := []string{host.Scheme + "://" + host.Host + host.Path, serves}
			for _, values := range host.Header {
				parts = append(parts, values...)
			}
			tried = append(tried, strings.Join(parts, " "))
		}
		assert.Equal(t, want, tried, source)
	}
}
