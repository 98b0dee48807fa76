//go:build linux

package wine_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/ed25519"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"net/netip"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/ssh/remote"
	"github.com/winch-operator/winch/internal/ssh/sshkey"
	"github.com/winch-operator/winch/test/wine"
)

// patience is a limit for a loaded machine, not a target.
const patience = 2 * time.Minute

// node is a host under Wine, and what the operator knows of it.
type node struct {
	*wine.Prefix
	server *wine.Server
	key    ssh.Signer
	agent  []byte
	spec   hostspec.Spec
}

func (n *node) serve(t *testing.T) {
	wine.Need(t, wine.ServerTools...)
	var err error
	n.server, err = n.Serve(netip.MustParseAddrPort("127.0.0.1:0"), sshkey.Line(n.key.PublicKey()))
	require.NoError(t, err)
	t.Cleanup(n.server.Close)
}

func (n *node) dial(t *testing.T, key ssh.Signer) (*remote.Host, error) {
	return remote.Dial(t.Context(), remote.Target{
		Address: n.server.Address, User: wine.User, HostKey: n.server.HostKey, ConnectTimeout: patience,
	}, key)
}

// connected holds a connection only for one action, so in between the host has no operator.
func (n *node) connected(t *testing.T, act func(*remote.Host) error) {
	t.Helper()
	host, err := n.dial(t, n.key)
	require.NoError(t, err)
	defer host.Close()
	require.NoError(t, act(host))
}

func (n *node) ask(t *testing.T, request hostspec.Request) (status hostspec.Status) {
	t.Helper()
	request.Spec, request.Now, request.Patience = n.spec, time.Now(), patience
	n.connected(t, func(host *remote.Host) (err error) {
		status, err = host.Run(t.Context(), source(n.agent, n.agent), request)
		return err
	})
	return status
}

func (n *node) mustConverge(t *testing.T, request hostspec.Request) hostspec.Status {
	t.Helper()
	status := n.ask(t, request)
	require.Nil(t, status.Problem)
	require.True(t, status.Converged(), "%+v", status)
	return status
}

// read gives nothing for an absent file.
func (n *node) read(path string) string {
	content, _ := n.ReadFile(path)
	return string(content)
}

func (n *node) write(t *testing.T, path string, content []byte) {
	require.NoError(t, n.WriteFile(path, content))
}

// starts counts the lines that a stand-in has logged.
func (n *node) starts(log string) int { return strings.Count(n.read(log), "\n") }

func (n *node) awaitStarts(t *testing.T, log string, want int) {
	t.Helper()
	await(t, func() bool { return n.starts(log) >= want })
	require.Equal(t, want, n.starts(log), log)
}

// serviceCommand gives what the registry holds as a service's command line, or nothing.
func (n *node) serviceCommand(name string) string {
	output, err := n.Run("reg", "query", `HKLM\System\CurrentControlSet\Services\`+name, "/v", "ImagePath")
	if err != nil {
		return ""
	}
	return output
}

func (n *node) tree(t *testing.T, dir string) (paths []string) {
	require.NoError(t, fs.WalkDir(os.DirFS(n.Path(dir)), ".", func(path string, _ fs.DirEntry, err error) error {
		paths = append(paths, path)
		return err
	}))
	return paths
}

// needDefaultRoute is for the node's address, which the agent reads from this machine's routes. Nothing is sent to it.
func needDefaultRoute(t *testing.T) {
	routes, err := os.ReadFile("/proc/net/route")
	require.NoError(t, err)
	if !regexp.MustCompile(`(?m)^\S+\s+00000000\s`).Match(routes) {
		const lack = "this machine has no IPv4 default route, from which the agent would take the node's address"
		require.NotEqual(t, "true", os.Getenv("CI"), lack)
		t.Skip(lack)
	}
}

func await(t *testing.T, done func() bool) {
	t.Helper()
	require.Eventually(t, done, patience, 20*time.Millisecond)
}

func newKey(t *testing.T) ssh.Signer {
	_, key, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	signer, err := ssh.NewSignerFromKey(key)
	require.NoError(t, err)
	return signer
}

func hash(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

func source(content, sent []byte) remote.Source {
	return remote.Source{SHA256: hash(content), Size: int64(len(sent)), Open: func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(sent)), nil
	}}
}

func archive(t *testing.T, content []byte) []byte {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	entries := tar.NewWriter(zipped)
	require.NoError(t, entries.WriteHeader(&tar.Header{Name: "program.exe", Size: int64(len(content))}))
	_, err := entries.Write(content)
	require.NoError(t, err)
	require.NoError(t, entries.Close())
	require.NoError(t, zipped.Close())
	return packed.Bytes()
}

// variant gives an executable with another hash. Windows ignores what follows the last section.
func variant(executable []byte) []byte { return append(bytes.Clone(executable), "variant"...) }
