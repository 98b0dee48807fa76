package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/test/tools"
	"github.com/winch-operator/winch/test/wine"
)

// quotedLogBytes is how much of the end of each log a failed test shows.
const quotedLogBytes = 8000

// New starts a sandbox for one test, from the checkout's bin/, and closes it when the test ends.
func New(t testing.TB, options Options) *Sandbox {
	t.Helper()
	tools.Path(t, "winch")
	if options.Previous {
		tools.Path(t, PreviousVersion+"/winch")
	}
	if options.RealControllers {
		tools.Path(t, machineAPI)
	}
	if options.Wine {
		wine.Need(t, slices.Concat(wine.Tools, wine.ServerTools, []string{"ip", windowsDir + "/kubelet.exe"})...)
	}
	options.Dir, options.Bin = cmp.Or(options.Dir, t.TempDir()), cmp.Or(options.Bin, tools.Bin())
	s, err := Start(t.Context(), options)
	require.NoError(t, err)
	t.Cleanup(func() {
		s.Close()
		logs, _ := filepath.Glob(s.Path(wineDir + "/log/*/*.log"))
		for _, replica := range s.Replicas() {
			logs = append(logs, replica.LogPath())
		}
		for _, path := range logs {
			if log, err := os.ReadFile(path); err == nil && t.Failed() {
				t.Logf("%s ends:\n%s", path, log[max(0, len(log)-quotedLogBytes):])
			}
		}
	})
	return s
}
