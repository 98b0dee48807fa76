package render

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/spec/snapshot"
)

var update = flag.Bool("update", false, "rewrite testdata")

var mirrorCases = []snapshot.MirrorRule{
	{Source: "ordered.example/a", Mirrors: []string{"a.example/a", "m.example/a"}},
	{Source: "Ordered.example/b", Mirrors: []string{"z.example/b", "a.example/b"}},
	{Source: "ordered.example", Mirrors: []string{"a.example"}, ByTag: true},
	{Source: "prefix.example/a/app", Mirrors: []string{"m.example/x/a/app"}},
	{Source: "segment.example/a", Mirrors: []string{"m.example/segment.example/a"}},
	{Source: "port.example:5000/app", Mirrors: []string{"m.example:8443/app"}, ByTag: true},
	{Source: "docker.io/library", Mirrors: []string{"m.example/hub/library"}, ByTag: true},
	{Source: "*.wildcard.example", Mirrors: []string{"m.example/any"}, ByTag: true, NeverContactSource: true},
	{Source: "blocked.example/a", Mirrors: []string{"private.example/team/a"}},
	{Source: "blocked.example/b", Mirrors: []string{"m.example/b"}, NeverContactSource: true},
	{Source: "blocked.example/c", Mirrors: []string{"m.example/c"}},
}

// test/conformance/containerd gives the same files to containerd, and says what each must resolve to.
func TestContainerdsFilesAreTheOnesThatContainerdHasChecked(t *testing.T) {
	cluster := snapshotOn("None")
	cluster.Mirrors = mirrorCases
	cluster.Logins = map[string]string{"m.example:8443": "cG9ydDpwdw==", "private.example": "b3RoZXI6cHc=", "private.example/team": "dGVhbTpwdw=="}
	compared := 0
	for path, content := range filesOf(specOf(t, cluster, release)) {
		if !strings.HasSuffix(path, ".toml") {
			continue
		}
		path = filepath.Join("testdata", strings.ReplaceAll(strings.TrimPrefix(path, kubeDir), `\`, "/"))
		if *update {
			require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
			require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
		}
		want, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, string(want), content, path)
		compared++
	}
	assert.Equal(t, 8, compared)
}

func FuzzAnyMirrorRuleGivesALegalPathAndValidTOML(f *testing.F) {
	for _, source := range []string{"a.example:5000/app", "*.example", `..\..\x`, "aux.example"} {
		f.Add(source, "m.example/x/app")
	}
	f.Add("a.example", "m.example\"]\n[x")
	f.Fuzz(func(t *testing.T, source, location string) {
		for _, registry := range registries([]snapshot.MirrorRule{{Source: source, Mirrors: []string{location}}}, nil) {
			assert.Regexp(t, `^C:\\k\\containerd\\registries\\\w([\w.-]*\w)?\\hosts\.toml$`, registry.path())
			assert.NotContains(t, registry.path(), `\aux.`)
			var file struct{ Host map[string]struct{} }
			require.NoError(t, toml.Unmarshal(registry.hostsTOML(), &file))
			assert.Len(t, file.Host, 1)
		}
	})
}
