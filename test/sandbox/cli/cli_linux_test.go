package cli_test

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/test/simhost"
	"github.com/winch-operator/winch/test/tools"
)

const patience, interval = 3 * time.Minute, 50 * time.Millisecond

func TestCommandLineDrivesASandboxThatDiesWithItsParent(t *testing.T) {
	program, dir := tools.Path(t, "winch-sandbox"), filepath.Join(t.TempDir(), "a b'c")
	run := func(stdin string, command string, args ...string) (string, error) {
		cmd := exec.Command(program, append([]string{command, "--dir", dir}, args...)...)
		cmd.Stdin = strings.NewReader(stdin)
		output, err := cmd.CombinedOutput()
		return string(output), err
	}
	must := func(stdin string, command string, args ...string) string {
		output, err := run(stdin, command, args...)
		require.NoError(t, err, output)
		return output
	}
	read := func(name string) string {
		content, _ := os.ReadFile(filepath.Join(dir, name))
		return string(content)
	}

	up := exec.CommandContext(t.Context(), program, "up", "--dir", dir, "--platform", "none", "--byoh", "1")
	up.Stderr = os.Stderr
	require.NoError(t, up.Start())
	require.Eventually(t, func() bool {
		_, err := os.Stat(filepath.Join(dir, "ready"))
		return err == nil
	}, patience, interval)
	assert.Equal(t, "127.2.0.1 byoh-1.sandbox.test\n", read("byoh"))

	output, err := run("", "up")
	require.Error(t, err)
	assert.Contains(t, output, "already running")

	must("a\r\nb", "host", "127.2.0.1", "write", `C:\Temp\note.txt`)
	assert.Equal(t, "a\r\nb", must("", "host", "BYOH-1.sandbox.test.", "cat", `c:\temp\NOTE.txt`))
	must("", "host", "127.2.0.1", "reimage")
	var shown simhost.Snapshot
	require.NoError(t, json.Unmarshal([]byte(must("", "host", "127.2.0.1", "show")), &shown))
	assert.Equal(t, "byoh-1", shown.Hostname)
	assert.NotContains(t, shown.Files, `C:\Temp\note.txt`)

	first := read("operator.pid")
	output, err = run("", "operator", "upgrade", "--change", "notepad.exe")
	require.Error(t, err)
	assert.Contains(t, output, "kubelet.exe")
	must("", "operator", "upgrade", "--change", "kubelet.exe")
	assert.NotEqual(t, first, read("operator.pid"))

	require.Len(t, processesIn(dir), 4, "the sandbox, etcd, the API server and the operator")
	require.NoError(t, up.Process.Kill())
	require.Error(t, up.Wait())
	require.Eventually(t, func() bool { return len(processesIn(dir)) == 0 }, patience, interval)
}

func TestDemoChecksItsOwnStoryAndCleansUp(t *testing.T) {
	temporary := t.TempDir()
	demo := exec.Command(tools.Path(t, "winch-sandbox"), "demo")
	demo.Env = append(os.Environ(), "TMPDIR="+temporary)
	output, err := demo.CombinedOutput()
	require.NoError(t, err, string(output))
	assert.Contains(t, string(output), "3 Windows nodes are Ready")
	assert.Empty(t, processesIn(temporary))
	left, err := os.ReadDir(temporary)
	require.NoError(t, err)
	assert.Empty(t, left)
}

// processesIn gives the command lines that mention a directory.
func processesIn(dir string) (found []string) {
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range paths {
		if line, _ := os.ReadFile(path); bytes.Contains(line, []byte(dir)) {
			found = append(found, string(line))
		}
	}
	return found
}
