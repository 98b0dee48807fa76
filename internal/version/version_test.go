package version

import (
	"archive/zip"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The module holds only this package, and comes from a proxy that is a folder.
func TestAProgramFromGoInstallKnowsItsVersion(t *testing.T) {
	const module, goMod = "example.test/winch", "module example.test/winch\n\ngo 1.26\n"
	source, err := os.ReadFile("version.go")
	require.NoError(t, err)
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for name, content := range map[string]string{
		"go.mod": goMod, "version/version.go": string(source),
		"main.go": `package main; import "` + module + `/version"; func main() { print(version.Version, " ", version.FIPS()) }`,
	} {
		file, err := archive.Create(module + "@v0.2.0/" + name)
		require.NoError(t, err)
		_, err = file.Write([]byte(content))
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	dir := t.TempDir()
	versions := filepath.Join(dir, module, "@v")
	require.NoError(t, os.MkdirAll(versions, 0o700))
	for name, content := range map[string]string{"list": "v0.2.0", "v0.2.0.info": `{"Version":"v0.2.0"}`, "v0.2.0.mod": goMod, "v0.2.0.zip": packed.String()} {
		require.NoError(t, os.WriteFile(filepath.Join(versions, name), []byte(content), 0o600))
	}

	install := exec.CommandContext(t.Context(), "go", "install", "-modcacherw", module+"@v0.2.0")
	install.Env = append(os.Environ(), "GOPROXY=file://"+dir, "GOSUMDB=off", "GOTOOLCHAIN=local", "GOBIN="+dir, "GOMODCACHE="+filepath.Join(dir, "cache"))
	out, err := install.CombinedOutput()
	require.NoError(t, err, "%s", out)
	program := exec.CommandContext(t.Context(), filepath.Join(dir, "winch"))
	program.Env = []string{"GODEBUG=fips140=on"}
	out, err = program.CombinedOutput()
	require.NoError(t, err)
	assert.Equal(t, "0.2.0 false", string(out))
}
