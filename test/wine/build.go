//go:build linux

package wine

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/test/tools"
)

// StandIn is the package of the program that plays every service.
const StandIn = "./test/wine/standin"

// Build gives the Windows executable of a package, linked as a release is.
func Build(t *testing.T, pkg string) []byte { return compile(t, pkg, "build") }

// BuildTest gives the Windows executable of a package's tests.
func BuildTest(t *testing.T, pkg string) []byte { return compile(t, pkg, "test", "-c", "-vet=off") }

func compile(t *testing.T, pkg string, verb ...string) []byte {
	path := filepath.Join(t.TempDir(), "built.exe")
	command := exec.CommandContext(t.Context(), "go", append(verb, "-ldflags=-s -w", "-o", path, pkg)...)
	command.Dir, command.Env = tools.Root(), append(os.Environ(), "GOOS=windows", "GOARCH=amd64", "CGO_ENABLED=0")
	output, err := command.CombinedOutput()
	require.NoError(t, err, string(output))
	executable, err := os.ReadFile(path)
	require.NoError(t, err)
	return executable
}
