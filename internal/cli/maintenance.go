package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/winch-operator/winch/internal/names"
)

func (a *app) maintenanceCommand() *cobra.Command {
	var end bool
	command := &cobra.Command{
		Use:   "maintenance HOST...",
		Short: "Drain hosts and keep them drained, until --end",
		Long: "Drain hosts, within the disruption budget, and keep them drained across any number of reboots, until --end." +
			sets(names.Maintenance, onRecord),
		Example: "  oc winch maintenance win-1 && oc winch wait win-1 --for maintenance\n" +
			"  oc winch maintenance win-1 --end && oc winch wait win-1",
		SuggestFor:        []string{"drain", "cordon", "uncordon"},
		Args:              needsHosts,
		ValidArgsFunction: a.completeHosts,
		RunE: a.connected(func(ctx context.Context, c *connection, hosts []string) error {
			if end {
				return a.annotateHosts(ctx, c, hosts, request{
					annotation: names.Maintenance, done: "end of maintenance requested", unchanged: "not in maintenance",
				})
			}
			return a.annotateHosts(ctx, c, hosts, request{
				annotation: names.Maintenance, value: present, refuse: refuseDeleting,
				done: "maintenance requested", unchanged: "maintenance is already requested",
			})
		}),
	}
	command.Flags().BoolVar(&end, "end", false, "Return the hosts to service")
	return command
}
