// Package packages packs a release from the programs in bin/, which spares tests the builds that `make dist` does.
package packages

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/dist"
	"github.com/winch-operator/winch/test/tools"
)

// Options pack version 0.2.0 into a new folder. Packing takes time by the megabyte, so the small agent stands in for
// the operator, and there is no plugin.
func Options(t testing.TB) dist.Options {
	tools.Path(t, "winch")
	agent := filepath.Join(tools.Bin(), "winch-agent.exe")
	return dist.Options{
		Source: tools.Root(), Out: t.TempDir(), Version: "0.2.0", Repository: "registry.example.com/winch/winch",
		DownloadURL: "https://example.com/v0.2.0", Operator: agent, Agent: agent,
	}
}

// Write packs a release and gives its folder.
func Write(t testing.TB, options dist.Options) string {
	require.NoError(t, dist.Write(options))
	return options.Out
}
