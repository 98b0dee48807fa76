package payload_test

import (
	"archive/tar"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/spec/payload"
	"github.com/winch-operator/winch/internal/spec/payload/payloadtest"
	"github.com/winch-operator/winch/test/limit"
)

func loadWithinLimits(t *testing.T, dir string) (err error) {
	limit.Within(t, 32, func() { _, err = payload.Load(dir) })
	return err
}

// The limit is about ten times the size of the largest real program.
func TestAProgramMayHaveOneGiB(t *testing.T) {
	dir := payloadtest.Write(t, payloadtest.Files(release))
	program := filepath.Join(dir, "cni", "host-local.exe")
	require.NoError(t, os.Truncate(program, 1<<30))
	assert.NoError(t, loadWithinLimits(t, dir))
	require.NoError(t, os.Truncate(program, 1<<30+1))
	assert.ErrorContains(t, loadWithinLimits(t, dir), "over the limit")

	files := archived()
	files[victim] = headerOnly(tar.Header{Name: "x", Size: 1<<30 + 1})
	assert.ErrorContains(t, loadWithinLimits(t, payloadtest.Write(t, files)), "over the limit")
}

func TestTheChecksumsMayHave64KiB(t *testing.T) {
	files := payloadtest.Files(release)
	var sums strings.Builder
	for path, content := range files {
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256([]byte(content)), filepath.Base(path))
	}
	for i := range 10 * len(files) {
		fmt.Fprintf(&sums, "%064x  other-%[1]d.exe\n", i)
	}
	files["sha256sum"] = sums.String() + strings.Repeat("\n", 64<<10-sums.Len())
	assert.NoError(t, loadWithinLimits(t, payloadtest.Write(t, files)))
	files["sha256sum"] += "\n"
	assert.ErrorContains(t, loadWithinLimits(t, payloadtest.Write(t, files)), "over the limit of 64 KiB")
}
