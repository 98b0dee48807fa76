package realnode

import (
	"debug/buildinfo"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/spec/payload/payloadtest"
	"github.com/winch-operator/winch/test/tools"
)

// The operator finds the version by how the linker lays out strings, which only a real link can confirm.
func TestThePayloadsVersionIsFoundInTheRealKubelet(t *testing.T) {
	path := tools.Path(t, filepath.Join("windows", "kubelet.exe"))
	kubelet, err := os.ReadFile(path)
	require.NoError(t, err)
	files := payloadtest.Files("")
	files["kube-node/kubelet.exe"] = string(kubelet)

	built, err := buildinfo.ReadFile(path)
	require.NoError(t, err)
	var version string
	for _, module := range built.Deps {
		if module.Path == "k8s.io/kubernetes" {
			version = module.Version
		}
	}
	require.NotEmpty(t, version)
	require.Equal(t, version, payloadtest.Load(t, files).KubeletVersion())
}
