//go:build linux

package wine

import (
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"sync"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/winch-operator/winch/test/tools"
)

// AuthorizedKeys is the file that sshd reads, as it does on Windows.
const AuthorizedKeys = `C:\ProgramData\ssh\administrators_authorized_keys`

// Server is OpenSSH in front of a prefix. It hands commands to Wine's cmd.exe.
type Server struct {
	Address netip.AddrPort
	User    string
	HostKey ssh.PublicKey
	// Log is the file in which sshd tells of logins, and Wine of the calls to advapi32 that it only pretends to make.
	Log string
}

const sshdConfig = `HostKey "%[1]s/host_key"
AuthorizedKeysFile "%[2]s"
AuthenticationMethods publickey
StrictModes no
AddressFamily inet
ListenAddress 127.0.0.1
UseDNS no
DisableForwarding yes
PermitUserRC no
Subsystem sftp sftp
ForceCommand /bin/sh '%[1]s/session'
`

// The command travels in a variable, because Wine would quote it again if it were an argument.
const session = `cd '%[1]s' || exit
[ "$SSH_ORIGINAL_COMMAND" = sftp ] && exec '%[2]s'
exec env -i '%[3]s' WINEDEBUG=-all,fixme+advapi LINE="$SSH_ORIGINAL_COMMAND" '%[4]s' cmd /c %%LINE%% 2>>'%[5]s'
`

// Serve lets the holder of a key log in on loopback until the test ends, which waits for every connection to close.
func (p *Prefix) Serve(authorized ssh.PublicKey) Server {
	t := p.t
	sshd, sftp := tools.Path(t, "/usr/sbin/sshd"), tools.Path(t, "/usr/lib/openssh/sftp-server")
	account, err := user.Current()
	require.NoError(t, err)
	if os.Getuid() == 0 {
		require.NoError(t, os.MkdirAll("/run/sshd", 0o755), "as root, sshd needs this empty directory")
	}
	_, key, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	block, err := ssh.MarshalPrivateKey(key, "")
	require.NoError(t, err)
	hostKey, err := ssh.NewPublicKey(key.Public())
	require.NoError(t, err)

	config, log := filepath.Join(p.root, "sshd_config"), filepath.Join(p.root, "sshd.log")
	require.NoError(t, os.MkdirAll(filepath.Dir(p.Path(AuthorizedKeys)), 0o700))
	for path, content := range map[string][]byte{
		p.Path(AuthorizedKeys):            ssh.MarshalAuthorizedKey(authorized),
		filepath.Join(p.root, "host_key"): pem.EncodeToMemory(block),
		filepath.Join(p.root, "session"):  fmt.Appendf(nil, session, p.Path(Home), sftp, strings.Join(p.environment, "' '"), p.wine, log),
		config:                            fmt.Appendf(nil, sshdConfig, p.root, p.Path(AuthorizedKeys)),
	} {
		require.NoError(t, os.WriteFile(path, content, 0o600))
	}

	// One sshd serves each connection, as under inetd, so no other test can take the port in between.
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	var serving sync.WaitGroup
	serving.Go(func() {
		for {
			connection, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			serving.Go(func() { assert.NoError(t, handOver(connection, exec.Command(sshd, "-i", "-f", config, "-E", log))) })
		}
	})
	t.Cleanup(func() {
		assert.NoError(t, listener.Close())
		serving.Wait()
	})
	return Server{Address: listener.Addr().(*net.TCPAddr).AddrPort(), User: account.Username, HostKey: hostKey, Log: log}
}

func handOver(connection *net.TCPConn, sshd *exec.Cmd) error {
	defer connection.Close()
	socket, err := connection.File()
	if err != nil {
		return err
	}
	defer socket.Close()
	sshd.Stdin, sshd.Stdout = socket, socket
	if err := sshd.Start(); err != nil {
		return err
	}
	_ = sshd.Wait() // It exits with 255 whenever the client hangs up.
	return nil
}
