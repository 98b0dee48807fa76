package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/winch-operator/winch/internal/names"
)

func (a *app) rebootCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "reboot HOST...",
		Short:             "Drain, restart and uncordon hosts",
		Long:              "Drain, restart and uncordon hosts, within the disruption budget." + sets(names.RebootRequired, onRecord),
		Example:           "  oc winch reboot win-1 && oc winch wait win-1",
		Args:              needsHosts,
		ValidArgsFunction: a.completeHosts,
		RunE: a.connected(func(ctx context.Context, c *connection, hosts []string) error {
			return a.ask(ctx, c, hosts, request{change: annotations{names.RebootRequired: present}, refuse: refuseDeleting, done: "reboot requested"})
		}),
	}
}
