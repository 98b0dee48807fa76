package wine

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/test/tools"
)

// StandIn is the package of the program that plays every service.
const StandIn = "./test/wine/standin"

// New installs a prefix, which is gone with all its processes when the test ends.
func New(t *testing.T) *Prefix {
	Need(t, Tools...)
	p, err := Install(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(p.Close)
	return p
}

// Need skips a test whose programs are missing, or fails it in CI.
func Need(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		tools.Path(t, program)
	}
}

const isolatedVariable = "WINCH_TEST_ISOLATED"

// Isolated is the TestMain of a package whose tests need a Host. It runs them in a network namespace of their own.
func Isolated(m *testing.M) {
	if os.Getenv(isolatedVariable) != "" || findTools(Tools) != nil {
		os.Exit(m.Run())
	}
	again := exec.Command("/proc/self/exe", os.Args[1:]...)
	again.Env, again.Stdout, again.Stderr = append(os.Environ(), isolatedVariable+"=true"), os.Stdout, os.Stderr
	again.SysProcAttr = newNetwork()
	runtime.LockOSThread()
	if err := again.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		fmt.Fprintln(os.Stderr, "making a network namespace for the tests:", err)
	}
	os.Exit(again.ProcessState.ExitCode())
}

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
