package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/winch-operator/winch/internal/host/inventory"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/statemachine"
)

func (a *app) rebootCommand() *cobra.Command {
	var now, cancel bool
	command := &cobra.Command{
		Use:   "reboot HOST...",
		Short: "Drain, restart and uncordon hosts",
		Long: "Drain, restart and uncordon hosts, within the disruption budget. A host in maintenance restarts when that ends." +
			sets(names.RebootRequired, onRecord),
		Example:    "  oc winch reboot win-1 --now && oc winch wait win-1\n  oc winch reboot --pool web\n  oc winch reboot --all --cancel",
		SuggestFor: []string{"restart"},
	}
	hosts := a.selectHosts(command)
	command.Args = hosts.require
	command.RunE = a.connected(func(ctx context.Context, c *connection, _ []string) error {
		if cancel {
			return a.annotateHosts(ctx, c, hosts, request{
				annotation: names.RebootRequired, onNodeToo: true, refuse: refuseRestarting,
				done: "reboot request withdrawn", unchanged: "no reboot is requested",
			})
		}
		return a.annotateHosts(ctx, c, hosts, drainRequest(names.RebootRequired, "reboot", now))
	})
	command.Flags().BoolVar(&now, "now", false, nowUsage)
	command.Flags().BoolVar(&cancel, "cancel", false, "Withdraw the request. A node that is being drained for it opens again")
	command.MarkFlagsMutuallyExclusive("now", "cancel")
	return command
}

func refuseRestarting(host inventory.Host) error {
	if host.State == statemachine.Rebooting {
		return errors.New("it is already restarting, so it is too late to cancel")
	}
	return nil
}
