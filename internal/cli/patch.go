package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/winch-operator/winch/internal/names"
)

func (a *app) patchCommand() *cobra.Command {
	var now, cancel bool
	command := &cobra.Command{
		Use:   "patch HOST...",
		Short: "Install Windows' security and critical updates on hosts",
		Long: "Install Windows' security and critical updates on hosts. Each downloads them while it serves, and is then drained " +
			"and restarted within the disruption budget. One node goes first, and a failure halts the rest." + sets(names.Patch, onRecord),
		Example:    "  oc winch patch --all && oc winch wait --timeout 8h\n  oc winch patch win-1 --now\n  oc winch patch --pool web --cancel",
		SuggestFor: []string{"update"},
	}
	hosts := a.selectHosts(command)
	command.Args = hosts.require
	command.RunE = a.connected(func(ctx context.Context, c *connection, _ []string) error {
		if cancel {
			return a.annotateHosts(ctx, c, hosts, request{annotation: names.Patch, done: "patch request withdrawn", unchanged: "no patch is requested"})
		}
		return a.annotateHosts(ctx, c, hosts, drainRequest(names.Patch, "patch", now))
	})
	command.Flags().BoolVar(&now, "now", false, nowUsage)
	command.Flags().BoolVar(&cancel, "cancel", false, "Withdraw the request. An install that has begun is finished, with its restart")
	command.MarkFlagsMutuallyExclusive("now", "cancel")
	return command
}
