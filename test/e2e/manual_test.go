package e2e

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/simhost"
	"github.com/winch-operator/winch/test/tools"
)

// shellBlock finds the commands that the manual gives to be run as they stand. Its `console` blocks are examples.
var shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")

func TestManualWorksFromTheTop(t *testing.T) { followManual(t, filepath.Join(tools.Root(), "docs")) }

// Users' scripts were written from it.
func TestThePreviousReleasesManualStillWorks(t *testing.T) {
	followManual(t, filepath.Join(filepath.Dir(tools.Path(t, sandbox.PreviousVersion+"/winch")), "docs"))
}

func followManual(t *testing.T, docs string) {
	tools.Path(t, "ssh-keygen")
	w := newWorld(t, sandbox.Options{NoKey: true})
	home := t.TempDir()
	oc, err := exec.LookPath("oc")
	if err != nil {
		oc = tools.Path(t, "kubectl")
	}
	for name, target := range map[string]string{
		"oc": oc, "oc-winch": tools.Path(t, "oc-winch"), "kubectl-winch": tools.Path(t, "oc-winch"), "manifests": filepath.Join(tools.Root(), "manifests"),
	} {
		w.must(os.Symlink(target, filepath.Join(home, name)))
	}
	env := append(os.Environ(), "HOME="+home, "PATH="+home+":"+os.Getenv("PATH"), "KUBECONFIG="+w.Path("kubeconfig"), "WINDOWS_IMAGE=ami-0123456789abcdef0")
	follow := func(page string, replacements ...string) {
		w.step(page, func(w world) {
			text, err := os.ReadFile(filepath.Join(docs, page))
			w.must(err)
			blocks := shellBlock.FindAllStringSubmatch(strings.NewReplacer(replacements...).Replace(string(text)), -1)
			require.NotEmpty(w.t, blocks)
			for _, block := range blocks {
				shell := exec.CommandContext(w.t.Context(), "bash", "-euo", "pipefail", "-c", block[1])
				shell.Dir, shell.Env = home, env
				out, err := shell.CombinedOutput()
				require.NoError(w.t, err, "%s\n%s", block[1], out)
				w.t.Logf("\n%s%s", block[1], out)
			}
		})
	}

	follow("install.md")
	follow("machines.md")
	public, err := os.ReadFile(filepath.Join(home, "winch-key.pub"))
	w.must(err)
	key := strings.Join(strings.Fields(string(public))[:2], " ")
	host, err := w.AddHost(func(config *simhost.Config) { config.AuthorizedKeys = []string{key} })
	w.must(err)
	follow("own-hosts.md", "10.1.42.1", host.IP())
	follow("states.md")
	env = append(env, "HOST="+host.IP(), fmt.Sprintf("HASH=%x", sha256.Sum256([]byte(key))))
	follow("day-two.md")

	w.awaitAll(3, "Ready", "UpToDate")
	require.Equal(t, 2, host.Show().Reboots)
	require.NotContains(t, host.Show().AuthorizedKeys, key)
	w.requireNoErrorLogged()
}
