package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/winch-operator/winch/internal/host/inventory"
	"github.com/winch-operator/winch/internal/names"
)

func (a *app) resumeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "resume [HOST...]",
		Short: "End a pause, or restart a halted rollout",
		Long: "End the pause of some hosts or, with none named, end the fleet's pause and restart a halted rollout." +
			sets(names.Paused, onRecordOrFleet) + "\nFor a halted rollout it is " + names.Resume + ", on that ConfigMap.",
		ValidArgsFunction: a.completeHosts,
		RunE: a.connected(func(ctx context.Context, c *connection, hosts []string) error {
			if len(hosts) > 0 {
				return a.ask(ctx, c, hosts, request{change: annotations{names.Paused: nil}, done: "resumed"})
			}
			return a.resumeFleet(ctx, c)
		}),
	}
}

func (a *app) resumeFleet(ctx context.Context, c *connection) error {
	fleet, err := c.fleetConfigMap(ctx)
	if err != nil {
		return err
	}
	all, err := c.inventory(ctx)
	if err != nil {
		return err
	}
	change, outcome := annotations{names.Paused: nil}, "The fleet was neither paused nor halted"
	switch {
	case all.Fleet.Halt() != "":
		change[names.Resume], outcome = present, "The fleet is resumed, and its halt lifted: "+all.Fleet.Halt()
	case all.Fleet.Paused:
		outcome = "The fleet is resumed"
	}
	if err := c.annotate(ctx, fleet, change); err != nil {
		return err
	}
	say(a.Out, "%s", outcome)
	if paused := all.Filter(func(host inventory.Host) bool { return host.Annotated(names.Paused) }); len(paused) > 0 {
		say(a.ErrOut, "Still paused, until resumed by name: %s", some(inventory.Names(paused)))
	}
	return nil
}
