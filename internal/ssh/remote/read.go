package remote

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"github.com/winch-operator/winch/internal/hostspec"
)

// Read has the given agent answer a query, and copies the answer as it comes, unchecked. It leaves alone all that Run
// uses, so it may go on beside one on another connection. An agent with no Open is not sent to a host that lacks it.
func (h *Host) Read(ctx context.Context, agent Source, query hostspec.Query, answer io.Writer) error {
	return h.call(ctx, func(files *sftp.Client) error {
		name, err := h.findReader(files, agent)
		if err != nil {
			return err
		}
		session, err := h.client.NewSession()
		if err != nil {
			return fmt.Errorf("opening a session: %w", err)
		}
		defer session.Close()
		stderr := &boundedBuffer{overflow: h.Close}
		session.Stdout, session.Stderr = answer, stderr
		err = session.Run(fmt.Sprintf(`.\%s\%s %s %s`, hostspec.Inbox, name, hostspec.ReadCommand, strings.Join(query.Words(), " ")))
		if _, exited := errors.AsType[*ssh.ExitError](err); exited {
			return fmt.Errorf("the agent stopped: %s", cmp.Or(string(bytes.TrimSpace(stderr.data)), "it ended without a word"))
		}
		return err
	})
}

// findReader names a copy of the agent in the inbox. A host that was paused or held back during an upgrade has only an
// older one, which may not know the query. It gets a copy under a name that Run never writes, and that the next agent
// to be installed tidies away.
func (h *Host) findReader(files *sftp.Client, agent Source) (string, error) {
	present := func(name string) bool {
		info, err := files.Stat(inInbox(name))
		return err == nil && info.Size() == agent.Size
	}
	usual, own := hostspec.AgentPrefix+agent.SHA256+hostspec.AgentSuffix, hostspec.AgentPrefix+agent.SHA256+"-reader"+hostspec.AgentSuffix
	switch {
	case present(usual):
		return usual, nil
	case present(own):
		return own, nil
	case agent.Open == nil:
		return "", errors.New("the host no longer has the agent")
	}
	content, err := agent.Open()
	if err != nil {
		return "", fmt.Errorf("reading the agent: %w", err)
	}
	defer content.Close()
	// Another reader may be sending its copy too, and whichever is named first serves both.
	part := hostspec.AgentPrefix + rand.Text() + hostspec.PartSuffix
	if err := h.write(files, part, content, agent.Size); err != nil {
		return "", err
	}
	if err := files.Rename(inInbox(part), inInbox(own)); err != nil {
		if _ = discard(files, part); !present(own) {
			return "", fmt.Errorf("naming %s: %w", own, err)
		}
	}
	return own, nil
}
