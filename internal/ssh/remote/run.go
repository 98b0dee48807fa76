package remote

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"github.com/winch-operator/winch/internal/hostspec"
)

// ErrAgentFailed says that a fresh copy of the agent ended without an answer.
var ErrAgentFailed = errors.New("the agent does not run on the host")

// Run has the given agent act on a request, and sends that agent first if the host lacks it.
// An agent with no Open cannot be sent: a host that lacks it fails with ErrAgentFailed.
func (h *Host) Run(ctx context.Context, agent Source, request hostspec.Request) (hostspec.Status, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return hostspec.Status{}, err
	}
	if len(body) > hostspec.MaxRequestBytes {
		return hostspec.Status{}, fmt.Errorf("the host's spec has %d bytes, and the limit is %d", len(body), hostspec.MaxRequestBytes)
	}
	name := hostspec.AgentPrefix + agent.SHA256 + hostspec.AgentSuffix
	// Unquoted and plain, this means the same to cmd and to PowerShell.
	command := fmt.Sprintf(`.\%s\%s %s %x`, hostspec.Inbox, name, hostspec.RunCommand, sha256.Sum256(body))

	var status hostspec.Status
	attempt := func(files *sftp.Client) (err error) {
		if agent.Open != nil {
			err = h.deliver(files, name, agent)
		} else if _, err = files.Stat(inInbox(name)); errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("%w: the host no longer has that version", ErrAgentFailed)
		}
		if err != nil {
			return err
		}
		if err := h.write(files, hostspec.RequestFile, bytes.NewReader(body), int64(len(body))); err != nil {
			return err
		}
		status, err = h.execute(command)
		return err
	}
	err = h.call(ctx, func(files *sftp.Client) error {
		err := attempt(files)
		if errors.Is(err, ErrAgentFailed) && agent.Open != nil {
			_ = discard(files, name) // It may be damaged. One that cannot be deleted is running, and so is sound.
			err = attempt(files)
		}
		if errors.Is(err, ErrAgentFailed) {
			_ = discard(files, hostspec.RequestFile) // It holds secrets, and nothing else will delete it.
		}
		return err
	})
	return status, err
}

func (h *Host) execute(command string) (hostspec.Status, error) {
	session, err := h.client.NewSession()
	if err != nil {
		return hostspec.Status{}, fmt.Errorf("opening a session: %w", err)
	}
	defer session.Close()
	stdout, stderr := &boundedBuffer{overflow: h.Close}, &boundedBuffer{overflow: h.Close}
	session.Stdout, session.Stderr = stdout, stderr
	ended := session.Run(command)
	if stdout.full || stderr.full {
		return hostspec.Status{}, fmt.Errorf("%w: it is longer than %d bytes", ErrBadReply, hostspec.MaxReplyBytes)
	}

	// A whole answer counts however the command ended: a restart takes the exit status with it.
	status, err := parseReply(stdout.data)
	var exit *ssh.ExitError
	switch {
	case err == nil:
		return status, nil
	case ended != nil && !errors.As(ended, &exit):
		return hostspec.Status{}, fmt.Errorf("running the agent: %w", ended)
	case ended != nil || len(bytes.TrimSpace(stdout.data)) == 0:
		return hostspec.Status{}, fmt.Errorf("%w (%s)", ErrAgentFailed, cmp.Or(string(bytes.TrimSpace(stderr.data)), "it ended without a word"))
	}
	return hostspec.Status{}, err
}

// boundedBuffer keeps up to MaxReplyBytes, and calls overflow on a host that says more.
type boundedBuffer struct {
	data     []byte
	full     bool
	overflow func()
}

// ReadFrom spares io.Copy its usual buffer, which is many times as long as an answer.
func (b *boundedBuffer) ReadFrom(from io.Reader) (int64, error) {
	return io.CopyBuffer(struct{ io.Writer }{b}, from, make([]byte, 2<<10))
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if len(b.data)+len(p) > hostspec.MaxReplyBytes {
		b.full = true
		b.overflow()
		return 0, ErrBadReply
	}
	b.data = append(b.data, p...)
	return len(p), nil
}
