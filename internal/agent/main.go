package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/winch-operator/winch/internal/hostspec"
)

// Main is the command that SSH runs: `run <SHA-256 of the request in the inbox>`. It prints one status.
// It fails instead only when the request or the agent's own file is not what the operator sent. `read <query>` prints frames.
func Main(ctx context.Context, sys System, args []string, stdout io.Writer) error {
	if len(args) > 0 && args[0] == hostspec.ReadCommand {
		return read(ctx, sys, args[1:], stdout)
	}
	if len(args) != 2 || args[0] != hostspec.RunCommand {
		return fmt.Errorf("usage: winch-agent %s <SHA-256 of the request> | %s <query> | %s", hostspec.RunCommand, hostspec.ReadCommand, ServiceCommand)
	}
	box, err := inboxOf(sys)
	if err != nil {
		return err
	}
	facts, err := sys.Facts()
	if err != nil {
		return fmt.Errorf("reading the host's facts: %w", err)
	}
	c := &command{host: newHost(ctx, sys), inbox: box, arrived: facts.Now}
	c.facts = facts

	status, err := c.run(ctx, args[1])
	if errors.Is(err, errBadDelivery) {
		return err
	}
	if err != nil {
		status.Problem = problemOf(err)
	}
	status.Identity = c.identity(status.Identity.NodeName)
	status.Installed, status.Hold, status.Repairs = c.installed, c.state.Hold, c.state.Repairs
	status.Warnings = c.warnings()
	if status.Windows, err = c.windows(); err != nil {
		status.Warnings = append(status.Warnings, hostspec.Text("could not read how far Windows is patched: "+err.Error()))
	}
	if !c.upstream {
		status.Revision, status.HasPrevious = orEmpty(c.state.Core).Revision, c.state.Previous != nil
	}
	status.Live, status.Disruptive = summarize(status.Live), summarize(status.Disruptive)
	return json.NewEncoder(stdout).Encode(status)
}

func (h *host) windows() (hostspec.Windows, error) {
	servicing, err := h.sys.Servicing()
	return hostspec.Windows{
		Build: h.facts.Build, Revision: h.facts.Revision,
		LastUpdate: servicing.LastUpdate.UTC().Truncate(time.Second), RestartPending: servicing.RestartPending,
	}, err
}

// summarize keeps a list of changes within the limits of a status.
func summarize(changes []hostspec.Change) []hostspec.Change {
	const shown = 32
	if len(changes) > shown {
		changes = append(changes[:shown], hostspec.MoreChanges.Of(fmt.Sprint(len(changes)-shown)))
	}
	for i, change := range changes {
		changes[i].Subject = hostspec.Text(change.Subject)
	}
	return changes
}
