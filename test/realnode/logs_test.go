package realnode

import (
	"bufio"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/test/wine"
)

// checkPluginLogs has the native agent read files that the real programs hold open, in their own formats.
func checkPluginLogs(w world) {
	t, host := w.t, wine.Address.String()
	winch := func(line string) (string, error) {
		out, err := w.Command(t.Context(), "oc-winch", strings.Fields(line)...).CombinedOutput()
		return string(out), err
	}
	for service, first := range map[string]string{
		"kubelet": "Kubelet version", "containerd": "starting containerd", "kube-proxy": "Running kube-proxy", "windows_exporter": "level=", "winch-agent": "installed the agent",
	} {
		all, err := winch("logs --since 1h " + host + " " + service)
		require.NoError(t, err, all)
		assert.Contains(t, all, first, service)
		recent, err := winch("logs --since 1ms " + host + " " + service)
		require.NoError(t, err, recent)
		assert.NotContains(t, recent, first, "the times of %s are not understood", service)
	}

	follower := w.Command(t.Context(), "oc-winch", "logs", host, "-f", "--tail", "1")
	out, err := follower.StdoutPipe()
	w.must(err)
	w.must(follower.Start())
	assert.True(t, bufio.NewScanner(out).Scan())
	w.must(follower.Process.Kill())
	_ = follower.Wait()

	events, err := winch("logs " + host + " System")
	assert.Error(t, err, "Wine keeps no event log")
	assert.Contains(t, events, "reading the event log System")
	gathered, err := winch("gather --dest " + filepath.Join(t.TempDir(), "b.tar.gz"))
	require.NoError(t, err, gathered)
	assert.Contains(t, gathered, "with 1 of 1 host")
}
