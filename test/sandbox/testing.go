package sandbox

import (
	"cmp"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/test/tools"
)

// quotedLogBytes is how much of the end of each replica's log a failed test shows.
const quotedLogBytes = 8000

// New starts a sandbox for one test, from the checkout's bin/, and closes it when the test ends.
func New(t testing.TB, options Options) *Sandbox {
	t.Helper()
	tools.Path(t, "winch")
	if options.RealControllers {
		tools.Path(t, machineAPI)
	}
	options.Dir, options.Bin = cmp.Or(options.Dir, t.TempDir()), cmp.Or(options.Bin, tools.Bin())
	s, err := Start(t.Context(), options)
	require.NoError(t, err)
	t.Cleanup(func() {
		s.Close()
		for _, replica := range s.Replicas() {
			if log, err := os.ReadFile(replica.LogPath()); err == nil && t.Failed() {
				t.Logf("%s ends:\n%s", replica.LogPath(), log[max(0, len(log)-quotedLogBytes):])
			}
		}
	})
	return s
}
