package release

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/test/tools"
)

var update = flag.Bool("update", false, "rewrite the overlays and the manual's table from the table of releases")

func requireFile(t *testing.T, path, want string) {
	if *update {
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(want), 0o644))
	}
	got, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, want, string(got), "run: go test ./internal/release -update")
}

func TestEachReleaseHasAnOverlay(t *testing.T) {
	for _, r := range All {
		text := fmt.Sprintf("# Winch for OpenShift %s. Generated from internal/release.\napiVersion: kustomize.config.k8s.io/v1beta1\n"+
			"kind: Kustomization\nresources:\n  - ../../base\nimages:\n  - name: %s\n    newTag: %s\n", r.Name(), PayloadRepository, r.Tag)
		if r.Digest != "" {
			text += "    digest: " + r.Digest + "\n"
		}
		requireFile(t, filepath.Join(tools.Root(), r.Overlay(), "kustomization.yaml"), text)
	}
	overlays, err := os.ReadDir(filepath.Join(tools.Root(), "manifests/releases"))
	require.NoError(t, err)
	assert.Len(t, overlays, len(All))
}

func TestTheManualListsEachRelease(t *testing.T) {
	table := "| OpenShift | Overlay | OLM channel | Payload's tag | Pinned by digest | Serves up to |\n|---|---|---|---|---|---|\n"
	for _, r := range All {
		table += fmt.Sprintf("| %s | `%s` | `%s` | `%s` | %s | %s |\n", r.Name(), r.Overlay(), r.Channel(), r.Tag,
			map[bool]string{true: "Yes", false: "No"}[r.Digest != ""], r.Last())
	}
	path := filepath.Join(tools.Root(), "docs/install.md")
	page, err := os.ReadFile(path)
	require.NoError(t, err)
	written := regexp.MustCompile(`(?m)^\| OpenShift \| Overlay .*\n(\|.*\n)*`)
	require.Regexp(t, written, string(page))
	requireFile(t, path, written.ReplaceAllLiteralString(string(page), table))
}

func TestAPayloadServesUpToTheNextEvenRelease(t *testing.T) {
	for kubernetes, want := range map[string]string{
		"v1.30.4": "4.17 4.18", "v1.31.0+abc": "4.18 4.20", "v1.34.3": "4.21 4.22", "v1.35.1": "4.22 5.1", "v1.36.2": "5.0 5.1",
	} {
		r, known := Of(kubernetes)
		require.True(t, known)
		assert.Equal(t, want, r.Name()+" "+r.Last())
	}
	for _, kubernetes := range []string{"v1.29.9", "v1.99.0", ""} {
		_, known := Of(kubernetes)
		assert.False(t, known, kubernetes)
	}
}
