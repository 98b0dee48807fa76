// Package tools finds the checkout and the programs that tests run.
package tools

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// Root returns the directory of the checkout.
func Root() string {
	_, thisFile, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(thisFile), "..", "..")
}

// Bin returns the directory that the Makefile fills.
func Bin() string {
	return filepath.Join(Root(), "bin")
}

// Module returns the directory of a module that go.mod requires.
func Module(t testing.TB, path string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", path).Output()
	if err != nil {
		t.Fatalf("finding the module %s: %v", path, err)
	}
	return strings.TrimSpace(string(out))
}

// Path finds a program in bin/ or on PATH. Without it the test fails in CI, and is skipped elsewhere.
func Path(t testing.TB, name string) string {
	t.Helper()
	for _, candidate := range []string{filepath.Join(Bin(), name), name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	giveUp := t.Skipf
	if os.Getenv("CI") == "true" {
		giveUp = t.Fatalf
	}
	giveUp("%s is neither in bin/ nor on PATH: `make build` or .ci/run installs it", name)
	return ""
}
