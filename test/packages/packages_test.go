package packages

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/winch-operator/winch/internal/dist"
	"github.com/winch-operator/winch/test/tools"
)

func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), tools.Path(t, program), args...)
	var complaints strings.Builder
	command.Dir, command.Stderr = dir, &complaints
	out, err := command.Output()
	require.NoError(t, err, "%s %q: %s%s", program, args, out, &complaints)
	return string(out)
}

func read(t *testing.T, path ...string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return content
}

type inspected struct {
	Digest, Os string
	Labels     map[string]string
}

// readImage has skopeo copy an image out of an archive, which checks every blob, and unpacks its layer.
func readImage(t *testing.T, out, reference string) (image inspected, root string) {
	require.NoError(t, json.Unmarshal([]byte(run(t, out, "skopeo", "inspect", "oci-archive:"+reference)), &image))
	copied, root := t.TempDir(), t.TempDir()
	run(t, out, "skopeo", "--insecure-policy", "copy", "--preserve-digests", "oci-archive:"+reference, "dir:"+copied)
	var manifest struct{ Layers []struct{ Digest string } }
	require.NoError(t, json.Unmarshal(read(t, copied, "manifest.json"), &manifest))
	for _, layer := range manifest.Layers {
		run(t, root, "tar", "-xzf", filepath.Join(copied, strings.TrimPrefix(layer.Digest, "sha256:")))
	}
	return image, root
}

func TestARelease(t *testing.T) {
	options := Options(t)
	options.Operator, options.Plugins = tools.Path(t, "winch"), []string{tools.Path(t, "oc-winch")}
	out, platform := Write(t, options), runtime.GOOS+"-"+runtime.GOARCH

	t.Run("the checksums hold", func(t *testing.T) {
		assert.Contains(t, run(t, out, "sha256sum", "--check", "SHA256SUMS"), "winch-image.tar: OK")
	})

	t.Run("skopeo reads the image back, and its entry point runs", func(t *testing.T) {
		image, root := readImage(t, out, "winch-image.tar")
		assert.Equal(t, "0.2.0", image.Labels["org.opencontainers.image.version"])
		var config struct {
			Config struct {
				User       string
				Entrypoint []string
			}
		}
		require.NoError(t, json.Unmarshal([]byte(run(t, out, "skopeo", "inspect", "--config", "oci-archive:winch-image.tar")), &config))
		assert.Equal(t, "65532:65532", config.Config.User)
		help, err := exec.CommandContext(t.Context(), filepath.Join(root, config.Config.Entrypoint[0]), "--help").CombinedOutput()
		require.NoError(t, err)
		assert.Contains(t, string(help), "-max-unavailable")
		run(t, root, "cmp", "usr/local/bin/winch-agent.exe", options.Agent)
		assert.Contains(t, string(read(t, out, "install.yaml")), "image: registry.example.com/winch/winch:0.2.0\n")
		assert.Contains(t, string(read(t, out, "bundle/4.18/manifests/winch.clusterserviceversion.yaml")), "image: registry.example.com/winch/winch@"+image.Digest+"\n")
	})

	t.Run("the plugin runs under each name, and Krew's archive has no link", func(t *testing.T) {
		root := t.TempDir()
		run(t, root, "tar", "-xzf", filepath.Join(out, "oc-winch-"+platform+".tar.gz"))
		for _, name := range []string{"oc-winch", "kubectl-winch"} {
			version, err := exec.CommandContext(t.Context(), filepath.Join(root, name), "version", "--client").Output()
			require.NoError(t, err)
			assert.Contains(t, string(version), "Plugin: ")
		}
		var krew struct {
			Spec struct {
				Version   string
				Platforms []struct{ URI, SHA256, Bin string }
			}
		}
		require.NoError(t, yaml.Unmarshal(read(t, out, "krew/winch.yaml"), &krew))
		assert.Equal(t, "v0.2.0", krew.Spec.Version)
		offered := krew.Spec.Platforms[0]
		archive := filepath.Join(out, "krew", strings.TrimPrefix(offered.URI, options.DownloadURL))
		assert.Equal(t, fmt.Sprintf("%x", sha256.Sum256(read(t, archive))), offered.SHA256)
		assert.Regexp(t, `^-rwxr-xr-x .* `+offered.Bin+`\n-rw-r--r-- .* LICENSE\n$`, run(t, out, "tar", "-tvzf", archive))
	})

	t.Run("the SBOM names each module that Go finds in the operator", func(t *testing.T) {
		var sbom struct {
			BOMFormat    string
			Dependencies []struct {
				Ref       string
				DependsOn []string
			}
		}
		require.NoError(t, json.Unmarshal(read(t, out, "sbom.cdx.json"), &sbom))
		assert.Equal(t, "CycloneDX", sbom.BOMFormat)
		want := []string{"pkg:golang/stdlib@" + strings.TrimPrefix(runtime.Version(), "go")}
		for line := range strings.Lines(run(t, out, "go", "version", "-m", options.Operator)) {
			if fields := strings.Fields(line); fields[0] == "dep" {
				want = append(want, "pkg:golang/"+fields[1]+"@"+strings.ReplaceAll(fields[2], "+", "%2B"))
			}
		}
		assert.Equal(t, "winch-"+platform, sbom.Dependencies[0].Ref)
		assert.ElementsMatch(t, want, sbom.Dependencies[0].DependsOn)
	})

	t.Run("the bundles and the catalog", func(t *testing.T) { checkOLM(t, out) })
}

func TestTheSameInputGivesTheSameBytes(t *testing.T) {
	first, second := Options(t), Options(t)
	// The second run has copies, in another place and with other times and modes.
	second.Source = t.TempDir()
	run(t, tools.Root(), "cp", "-r", "--no-preserve=all", "manifests", "LICENSE", first.Agent, second.Source)
	second.Agent = filepath.Join(second.Source, "winch-agent.exe")
	second.Operator, second.Plugins, first.Plugins = second.Agent, []string{second.Agent}, []string{first.Agent}
	run(t, "", "diff", "-r", Write(t, first), Write(t, second))
}

func TestAVersionThatNoImageCanHaveIsRefused(t *testing.T) {
	for _, version := range []string{"", "v0.2.0", "0.2", "0.2.0+dirty"} {
		assert.ErrorContains(t, dist.Write(dist.Options{Version: version}), "such as 0.2.0", version)
	}
}
