package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/winch-operator/winch/internal/cli/words"
	"github.com/winch-operator/winch/internal/host/inventory"
	"github.com/winch-operator/winch/internal/names"
)

func (a *app) resumeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "resume [HOST...]",
		Aliases: []string{"unpause"},
		Short:   "End a pause, or restart a halted rollout",
		Long: "End the pause of some hosts or, with none selected, end the fleet's pause and restart a halted rollout." +
			sets(names.Paused, onRecordOrFleet) + "\nFor a halted rollout it is " + names.Resume + ", on that ConfigMap.",
	}
	hosts := a.selectHosts(command)
	command.Args = hosts.named
	command.RunE = a.connected(func(ctx context.Context, c *connection, _ []string) error {
		if hosts.given() {
			return a.annotateHosts(ctx, c, hosts, request{annotation: names.Paused, done: "no longer paused", unchanged: "not paused"})
		}
		return a.resumeFleet(ctx, c)
	})
	return command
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
	operator, err := c.operator(ctx)
	if err != nil {
		return err
	}
	change, outcome := annotations{}, "The fleet is neither paused nor halted, so there is nothing to do"
	if all.Fleet.Paused {
		change[names.Paused], outcome = nil, "The fleet is no longer paused"
	}
	if halt := all.Fleet.Halt(); halt != "" {
		change[names.Resume], outcome = present, "Winch is asked to go on in spite of this: "+halt
	}
	if len(change) > 0 {
		if err := c.annotate(ctx, fleet, change); err != nil {
			return err
		}
	}
	say(a.Out, "%s", outcome)
	a.warnIfDown(operator)
	if paused := all.Filter(func(host inventory.Host) bool { return host.Annotated(names.Paused) }); len(paused) > 0 {
		say(a.ErrOut, "Still paused, until resumed by name: %s", words.Some(inventory.Names(paused)))
	}
	return nil
}
