// Package payloadtest makes tiny payloads for tests.
package payloadtest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/spec/payload"
)

// Files gives the content of a whole payload, by path.
func Files(kubeletVersion string) map[string]string {
	files := map[string]string{"kube-node/kubelet.exe": "MZ" + kubeletVersion + "\x00" + kubeletVersion + "\x00"}
	for _, path := range []string{
		"kube-node/kube-proxy.exe", "kube-node/kube-log-runner.exe", "hybrid-overlay-node.exe",
		"containerd/containerd.exe", "containerd/containerd-shim-runhcs-v1.exe",
		"cni/win-overlay.exe", "cni/win-bridge.exe", "cni/host-local.exe",
		"windows-exporter/windows_exporter.exe", "csi-proxy/csi-proxy.exe",
		"azure-cloud-node-manager.exe", "ecr-credential-provider.exe",
	} {
		files[path] = "MZ" + path
	}
	return files
}

// Write puts files in a new directory.
func Write(t testing.TB, files map[string]string) string {
	dir := t.TempDir()
	for path, content := range files {
		path = filepath.Join(dir, path)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	}
	return dir
}

// Load writes and loads files.
func Load(t testing.TB, files map[string]string) *payload.Payload {
	loaded, err := payload.Load(Write(t, files))
	require.NoError(t, err)
	return loaded
}
