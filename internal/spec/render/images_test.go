package render

import (
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/registries"
	"github.com/winch-operator/winch/internal/spec/snapshot"
)

var update = flag.Bool("update", false, "rewrite testdata")

func mirrorCases() *registries.Rules {
	rules := registries.Config{
		Mirrors: []registries.MirrorRule{
			{Source: "ordered.example/a", Mirrors: []string{"z.example/a", "a.example/a"}},
			{Source: "Ordered.example/b", Mirrors: []string{"m.example/x/b", "m.example/renamed"}},
			{Source: "ordered.example/c", Mirrors: []string{"a.example/c"}, ByTag: true},
			{Source: "port.example:5000/app", Mirrors: []string{"m.example:8443/app"}, ByTag: true},
			{Source: "docker.io/library", Mirrors: []string{"lab.example/hub/library"}, ByTag: true},
			{Source: "never.example", Mirrors: []string{"m.example:8443/never"}, NeverContactSource: true},
			{Source: "partly.example/a", Mirrors: []string{"m.example/a"}, NeverContactSource: true},
		},
		Insecure: []string{"lab.example"},
		Blocked:  []string{"blocked.example/a"},
	}.Rules()
	rules.SetLogins(map[string]registries.Login{"m.example:8443": {Username: "port", Password: "pw"}})
	return rules
}

// test/conformance/containerd gives the same files to containerd, and says what each must resolve to.
func TestContainerdsFilesAreTheOnesThatContainerdHasChecked(t *testing.T) {
	expand := strings.NewReplacer(hostspec.ForwarderAddress, "127.0.0.1:1", hostspec.ForwarderSecret, "secret")
	rendered := map[string]string{}
	wildcard := registries.Config{
		Mirrors: []registries.MirrorRule{{Source: "*.wildcard.example", Mirrors: []string{"m.example/any"}}}, Blocked: []string{"blocked.wildcard.example/a"},
	}
	for dir, images := range map[string]*snapshot.Images{
		"registries": {Rules: mirrorCases()}, "direct": {Rules: mirrorCases(), Direct: true}, "wildcard": {Rules: wildcard.Rules()},
	} {
		cluster := snapshotOn("None")
		cluster.Images = images
		for path, content := range filesOf(specOf(t, cluster, release)) {
			if images.Direct {
				assert.NotContains(t, content, hostspec.ForwarderAddress)
				assert.NotEqual(t, hostspec.RegistryRulesPath, path)
			}
			path = strings.Replace(path, "registries", dir, 1)
			if strings.HasSuffix(path, ".toml") {
				rendered[filepath.Join("testdata", strings.ReplaceAll(strings.TrimPrefix(path, kubeDir), `\`, "/"))] = expand.Replace(content)
			}
		}
	}
	if *update {
		require.NoError(t, os.RemoveAll("testdata/containerd"))
		for path, content := range rendered {
			require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
			require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
		}
	}
	checked := map[string]string{}
	require.NoError(t, filepath.WalkDir("testdata/containerd", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		checked[path] = string(content)
		return err
	}))
	assert.Equal(t, checked, rendered)
}

func TestOnlyAWildcardOrAnAllowedListSendsEveryRegistryToTheAgent(t *testing.T) {
	directories := func(config registries.Config) (names []string) {
		for _, file := range forwardedPulls(config.Rules()) {
			names = append(names, strings.TrimSuffix(strings.TrimPrefix(file.Path, registriesDir+`\`), `\hosts.toml`))
		}
		return names
	}
	assert.Empty(t, directories(registries.Config{}))
	assert.Equal(t, []string{hostspec.RegistryRulesPath, "a.example"}, directories(registries.Config{Blocked: []string{"a.example/x"}}))
	for _, config := range []registries.Config{
		{Blocked: []string{"*.example"}}, {Blocked: []string{"aux.example"}}, {Allowed: []string{"a.example"}},
		// A directory of its own would take b.example out of the list's reach while its file is absent.
		{Allowed: []string{"a.example"}, Insecure: []string{"b.example"}},
	} {
		assert.Equal(t, []string{hostspec.RegistryRulesPath, "_default"}, directories(config))
	}
}

func FuzzAnyMirrorRuleGivesALegalPathAndValidTOML(f *testing.F) {
	for _, source := range []string{"a.example:5000/app", "*.example", `..\..\x`, "aux.example", strings.Repeat("a", 300)} {
		f.Add(source, "m.example/x/app")
	}
	f.Add("a.example", "m.example\"]\n[x")
	f.Fuzz(func(t *testing.T, source, location string) {
		rules := registries.Config{Mirrors: []registries.MirrorRule{{Source: source, Mirrors: []string{location}}}, Blocked: []string{source}}.Rules()
		for _, file := range append(forwardedPulls(rules), directPulls(rules)...) {
			if file.Path == hostspec.RegistryRulesPath {
				continue
			}
			assert.Regexp(t, `^C:\\k\\containerd\\registries\\\w([\w.-]{0,210}\w)?\\hosts\.toml$`, file.Path)
			assert.NotContains(t, file.Path, `\aux.`)
			var parsed struct{ Host map[string]struct{} }
			require.NoError(t, toml.Unmarshal(file.Content, &parsed))
			assert.LessOrEqual(t, len(parsed.Host), 1)
		}
	})
}
