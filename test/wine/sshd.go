package wine

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/crypto/ssh"
)

const (
	// AuthorizedKeys is the file that sshd reads, as it does on Windows.
	AuthorizedKeys = `C:\ProgramData\ssh\administrators_authorized_keys`

	sshd, sftpServer = "/usr/sbin/sshd", "/usr/lib/openssh/sftp-server"
)

// ServerTools are the programs that a server needs. Debian has them in openssh-server and openssh-sftp-server.
var ServerTools = []string{sshd, sftpServer}

// Server is OpenSSH in front of a prefix. It hands commands to Wine's cmd.exe.
type Server struct {
	Address netip.AddrPort
	HostKey ssh.PublicKey
	// Log is the file in which sshd tells of logins, and Wine of the calls to advapi32 that it only pretends to make.
	Log string

	prefix *Prefix
	config string
	// stop refuses new connections, cuts those that are open, and waits for their end.
	stop                       func()
	connections, bytesReceived atomic.Int64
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
printf '` + commandMark + `%%s\n' "$SSH_ORIGINAL_COMMAND" >>'%[4]s'
exec env -i '%[3]s' WINEDEBUG=-all,fixme+advapi LINE="$SSH_ORIGINAL_COMMAND" wine cmd /c %%LINE%% 2>>'%[4]s'
`

const commandMark = "Running the command "

// Serve lets the holder of a key log in as User. Port 0 is any that is free.
func (p *Prefix) Serve(address netip.AddrPort, authorizedKey string) (*Server, error) {
	s := &Server{Address: address, Log: filepath.Join(p.dir, "sshd.log"), prefix: p, config: filepath.Join(p.dir, "sshd_config")}
	public, private, generateErr := ed25519.GenerateKey(nil)
	block, marshalErr := ssh.MarshalPrivateKey(private, "")
	var err error
	s.HostKey, err = ssh.NewPublicKey(public)
	if err := errors.Join(findTools(ServerTools), generateErr, marshalErr, err, p.WriteFile(AuthorizedKeys, []byte(authorizedKey+"\n"))); err != nil {
		return nil, err
	}
	for path, content := range map[string][]byte{
		filepath.Join(p.dir, "host_key"): pem.EncodeToMemory(block),
		filepath.Join(p.dir, "session"):  fmt.Appendf(nil, session, p.Path(Home), sftpServer, strings.Join(p.environment, "' '"), s.Log),
		s.config:                         fmt.Appendf(nil, sshdConfig, p.dir, p.Path(AuthorizedKeys)),
	} {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			return nil, err
		}
	}
	return s, s.listen()
}

// listen has one sshd serve each connection, as under inetd.
func (s *Server) listen() error {
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(s.Address))
	if err != nil {
		return err
	}
	if s.Address.Port() == 0 {
		s.Address = listener.Addr().(*net.TCPAddr).AddrPort()
	}
	open, cut := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() {
		for {
			connection, err := listener.Accept()
			if err != nil {
				return
			}
			s.connections.Add(1)
			serving.Go(func() { s.handOver(open, connection) })
		}
	})
	s.stop = func() {
		listener.Close()
		cut()
		serving.Wait()
	}
	return nil
}

// Close returns once every connection has ended.
func (s *Server) Close() { s.stop() }

func (s *Server) handOver(open context.Context, connection net.Conn) {
	defer connection.Close()
	defer context.AfterFunc(open, func() { connection.Close() })()
	command, err := s.prefix.command(context.Background(), "/", sshd, "-i", "-f", s.config, "-E", s.Log)
	if err != nil {
		return
	}
	command.Stdout = connection
	input, err := command.StdinPipe()
	if err != nil {
		return
	}
	go func() {
		defer input.Close()
		_, _ = io.Copy(input, io.TeeReader(connection, counter{&s.bytesReceived}))
	}()
	_ = command.Run() // It exits with 255 whenever the client hangs up.
}

type counter struct{ total *atomic.Int64 }

func (c counter) Write(data []byte) (int, error) {
	c.total.Add(int64(len(data)))
	return len(data), nil
}

// RestartsOrdered counts the orders of SSH commands, which Wine only logs.
func (s *Server) RestartsOrdered() int { return s.logged("InitiateSystemShutdownEx") }

func (s *Server) logged(text string) int {
	log, _ := os.ReadFile(s.Log)
	return bytes.Count(log, []byte(text))
}
