//go:build linux

package contract

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/test/wine"
)

func TestNativeHostUnderWine(t *testing.T) {
	const standIn, tests = `C:\standin.exe`, `C:\tests.exe`
	prefix := wine.New(t)
	require.NoError(t, os.WriteFile(prefix.Path(standIn), wine.Build(t, wine.StandIn), 0o600))

	pass := func(t *testing.T, pkg, mustPass string, flags ...string) {
		require.NoError(t, os.WriteFile(prefix.Path(tests), wine.BuildTest(t, pkg), 0o600))
		output, err := prefix.Run(append([]string{tests, "-test.v", "-wine"}, flags...)...)
		t.Log(output)
		require.NoError(t, err)
		require.Contains(t, output, "--- PASS: "+mustPass)
	}
	t.Run("contract", func(t *testing.T) { pass(t, "./test/contract", "TestNativeHost/", "-stand-in", standIn) })
	t.Run("own tests", func(t *testing.T) { pass(t, "./internal/agent/winsys", "TestAMachineVariable", "-disposable-host") })
}
