package simhost_test

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/pkg/sftp"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/winch-operator/winch/internal/agent"
	"github.com/winch-operator/winch/test/simhost"
)

const agentPath = `C:\Users\Administrator\agent.exe`

var (
	key        = newKey()
	agentImage = []byte(strings.Repeat("the bytes of the agent ", 10_000))
)

func newKey() ssh.Signer {
	_, private, _ := ed25519.GenerateKey(nil)
	signer, _ := ssh.NewSignerFromKey(private)
	return signer
}

func line(key ssh.Signer) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key.PublicKey())))
}

// obey is an agent that does what its first argument says.
func obey(ctx context.Context, system agent.System, args []string, stdout io.Writer) error {
	switch args[0] {
	case "reboot":
		return system.Reboot()
	case "lock":
		if _, err := system.Lock(ctx); err != nil {
			return err
		}
		return system.Mkdir(`C:\locked`)
	case "mkdirs":
		for _, name := range args[1:] {
			if err := system.Mkdir(`C:\` + name); err != nil {
				return err
			}
		}
	}
	_, err := fmt.Fprint(stdout, system.Executable(), " ", args)
	return err
}

// newHost has the agent in its home directory.
func newHost(t testing.TB, config simhost.Config) *simhost.Host {
	config.AuthorizedKeys = []string{line(key)}
	config.Agent = simhost.Agent{Image: agentImage, Main: obey, Serve: func(ctx context.Context, _ agent.System) { <-ctx.Done() }}
	host, err := simhost.New(config)
	require.NoError(t, err)
	t.Cleanup(host.Close)
	require.NoError(t, host.WriteFile(agentPath, agentImage))
	return host
}

func login(host *simhost.Host, user string, key ssh.Signer) (*ssh.Client, error) {
	return ssh.Dial("tcp", host.Address().String(), &ssh.ClientConfig{
		User: user, Auth: []ssh.AuthMethod{ssh.PublicKeys(key)}, HostKeyCallback: ssh.FixedHostKey(host.HostKey()),
	})
}

func connect(t testing.TB, host *simhost.Host) *ssh.Client {
	client, err := login(host, host.User(), key)
	require.NoError(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func transfer(t testing.TB, host *simhost.Host) *sftp.Client {
	client, err := sftp.NewClient(connect(t, host), sftp.UseConcurrentWrites(true))
	require.NoError(t, err)
	return client
}

func upload(client *sftp.Client, path string, data []byte) error {
	file, err := client.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.Write(data)
	return err
}

func run(client *ssh.Client, command string) (string, error) {
	session, err := client.NewSession()
	if err != nil {
		return "", err
	}
	defer session.Close()
	output, err := session.Output(command)
	return string(output), err
}

func await(t *testing.T, host *simhost.Host, done func(simhost.Snapshot) bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	require.NoError(t, host.Await(ctx, func() bool { return done(host.Show()) }))
}

// putService installs a stand-in at C:\<name>.exe.
func putService(t *testing.T, p *simhost.Process, config agent.ServiceConfig) {
	config.Command = []string{`C:\` + config.Name + ".exe"}
	require.NoError(t, p.WriteFile(config.Command[0], simhost.Executable{Name: config.Name + ".exe"}.Bytes()))
	require.NoError(t, p.PutService(config))
}
