package remote

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/winch-operator/winch/internal/agent"
	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/test/simhost"
)

const answer = `{"identity":{"bootID":"boot"}}`

var agentImage = []byte("MZ the agent")

// fixture is a simulated host whose agent is the test's own function.
type fixture struct {
	*simhost.Host
	tb     testing.TB
	signer ssh.Signer
}

type command = func(ctx context.Context, stdout io.Writer) error

func answering(_ context.Context, stdout io.Writer) error {
	_, err := io.WriteString(stdout, "A profile's greeting\r\n"+answer+"\r\n")
	return err
}

func newSigner() ssh.Signer {
	_, key, _ := ed25519.GenerateKey(nil)
	signer, _ := ssh.NewSignerFromKey(key)
	return signer
}

func newFixture(tb testing.TB, run command, knobs simhost.Knobs) *fixture {
	signer := newSigner()
	host, err := simhost.New(simhost.Config{
		AuthorizedKeys: []string{string(ssh.MarshalAuthorizedKey(signer.PublicKey()))},
		Knobs:          knobs,
		Agent: simhost.Agent{Image: agentImage, Main: func(ctx context.Context, _ agent.System, _ []string, stdout io.Writer) error {
			return run(ctx, stdout)
		}},
	})
	require.NoError(tb, err)
	tb.Cleanup(host.Close)
	return &fixture{Host: host, tb: tb, signer: signer}
}

func (f *fixture) target() Target { return Target{Address: f.Address(), User: f.User()} }

func (f *fixture) dial() *Host {
	conn, err := Dial(f.tb.Context(), f.target(), f.signer)
	require.NoError(f.tb, err)
	f.tb.Cleanup(conn.Close)
	return conn
}

func (f *fixture) await(done func(simhost.Snapshot) bool) {
	ctx, cancel := context.WithTimeout(f.tb.Context(), time.Minute)
	defer cancel()
	require.NoError(f.tb, f.Await(ctx, func() bool { return done(f.Show()) }))
}

func (f *fixture) uploads(suffix string) int {
	return len(slices.DeleteFunc(f.Journal(simhost.FileUploaded), func(e simhost.Event) bool { return !strings.HasSuffix(e.Subject, suffix) }))
}

func sourceOf(data []byte) Source {
	return Source{SHA256: fmt.Sprintf("%x", sha256.Sum256(data)), Size: int64(len(data)), Open: func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(data)), nil
	}}
}

func randomSource(size int) Source {
	data := make([]byte, size)
	_, _ = rand.Read(data)
	return sourceOf(data)
}

func plan(ctx context.Context, conn *Host) (hostspec.Status, error) {
	return conn.Run(ctx, sourceOf(agentImage), hostspec.Request{Verb: hostspec.Plan})
}
