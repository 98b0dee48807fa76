package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/winch-operator/winch/internal/names"
)

func (a *app) maintenanceCommand() *cobra.Command {
	var now, end bool
	command := &cobra.Command{
		Use:   "maintenance HOST...",
		Short: "Drain hosts and keep them drained, until --end",
		Long: "Drain hosts, within the disruption budget, and keep them drained across any number of reboots, until --end." +
			sets(names.Maintenance, onRecord),
		Example: "  oc winch maintenance win-1 && oc winch wait win-1 --for maintenance\n" +
			"  oc winch maintenance win-1 --end && oc winch wait win-1",
		SuggestFor: []string{"drain", "cordon", "uncordon"},
	}
	hosts := a.selectHosts(command)
	command.Args = hosts.require
	command.RunE = a.connected(func(ctx context.Context, c *connection, _ []string) error {
		if end {
			return a.annotateHosts(ctx, c, hosts, request{
				annotation: names.Maintenance, done: "end of maintenance requested", unchanged: "not in maintenance",
			})
		}
		return a.annotateHosts(ctx, c, hosts, drainRequest(names.Maintenance, "maintenance", now))
	})
	command.Flags().BoolVar(&end, "end", false, "Return the hosts to service")
	command.Flags().BoolVar(&now, "now", false, nowUsage)
	command.MarkFlagsMutuallyExclusive("now", "end")
	return command
}
