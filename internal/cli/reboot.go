package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/winch-operator/winch/internal/names"
)

func (a *app) rebootCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "reboot HOST...",
		Short: "Drain, restart and uncordon hosts",
		Long: "Drain, restart and uncordon hosts, within the disruption budget. A host in maintenance restarts when that ends." +
			sets(names.RebootRequired, onRecord),
		Example:           "  oc winch reboot win-1 && oc winch wait win-1",
		SuggestFor:        []string{"restart"},
		Args:              needsHosts,
		ValidArgsFunction: a.completeHosts,
		RunE: a.connected(func(ctx context.Context, c *connection, hosts []string) error {
			return a.annotateHosts(ctx, c, hosts, request{
				annotation: names.RebootRequired, value: present, refuse: refuseDeleting,
				done: "reboot requested", unchanged: "a reboot is already requested",
			})
		}),
	}
}
