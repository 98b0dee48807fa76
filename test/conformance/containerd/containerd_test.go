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

// endpoints lists what containerd tries for a registry, in order, given a directory of hosts.toml files.
func endpoints(t *testing.T, dir, registry string) (tried []string) {
	hosts, err := hostsconfig.ConfigureHosts(t.Context(), hostsconfig.HostOptions{
		HostDir: hostsconfig.HostDirFromRoot(filepath.Join(rendered, dir)),
	})(registry)
	require.NoError(t, err)
	for _, host := range hosts {
		text := host.Scheme + "://" + host.Host + host.Path
		if !host.Capabilities.Has(docker.HostCapabilityResolve) {
			text += " digests"
		}
		tried = append(tried, strings.TrimSpace(text+" "+host.Header.Get("Authorization")))
	}
	return tried
}

func TestContainerdKnowsOfNoSourceThatARuleForbids(t *testing.T) {
	const (
		mirrors = "http://127.0.0.1:1/mirrors/v2 Bearer secret"
		source  = "http://127.0.0.1:1/source/v2 Bearer secret"
		// Told to skip verification, containerd tries TLS first, and then the scheme that it was given.
		insecure = "https://127.0.0.1:1/insecure-source/v2 Bearer secret"
	)
	for registry, want := range map[string][]string{
		"ordered.example":   {mirrors, "https://ordered.example/v2"},
		"port.example:5000": {mirrors, "https://port.example:5000/v2"},
		"docker.io":         {mirrors, "https://registry-1.docker.io/v2"},
		"other.example":     {"https://other.example/v2"},
		"never.example":     {mirrors, source},
		"partly.example":    {mirrors, source},
		"blocked.example":   {source},
		"lab.example":       {insecure, source},
	} {
		assert.Equal(t, want, endpoints(t, "registries", registry), registry)
	}
	assert.Equal(t, []string{mirrors, "https://sub.wildcard.example/v2"}, endpoints(t, "wildcard", "sub.wildcard.example"))
	assert.Equal(t, []string{mirrors, source}, endpoints(t, "wildcard", "blocked.wildcard.example"))
}

func TestContainerdFindsMirrorsWithoutTheAgent(t *testing.T) {
	for registry, want := range map[string][]string{
		"ordered.example":   {"https://z.example/v2 digests", "https://a.example/v2", "https://m.example/v2/x digests", "https://ordered.example/v2"},
		"port.example:5000": {"https://m.example:8443/v2 Basic cG9ydDpwdw==", "https://port.example:5000/v2"},
		"docker.io":         {"https://lab.example/v2/hub", "https://registry-1.docker.io/v2"},
		"never.example":     {"https://m.example:8443/v2/never digests Basic cG9ydDpwdw=="},
		"partly.example":    {"https://m.example/v2 digests", "https://partly.example/v2"},
	} {
		assert.Equal(t, want, endpoints(t, "direct", registry), registry)
	}
}
