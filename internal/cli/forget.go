package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/winch-operator/winch/internal/host/inventory"
	"github.com/winch-operator/winch/internal/host/source"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/statemachine"
)

func (a *app) forgetCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "forget HOST... | forget --pool NAME",
		Short: "Drop unlisted hosts, or a pool, that are gone for good",
		Long: "Drop hosts that have left " + names.InstanceList + " and cannot be reached. Their Nodes are deleted, and the hosts are not cleaned." +
			sets(names.Forget, onRecord) +
			"\n\nWith --pool, accept that a WindowsPool is gone: its hosts go on in the default pool, which may drain them." +
			sets(names.ForgottenPools, "the ConfigMap "+names.FleetConfigMap),
	}
	hosts := a.selectHostsByLabel(command)
	pool := command.Flags().String("pool", "", "The `name` of a missing pool to forget")
	command.Args = func(command *cobra.Command, typed []string) error {
		if *pool == "" {
			return hosts.require(command, typed)
		}
		if len(typed) > 0 || hosts.byFlags() {
			return errors.New("name either hosts or a pool")
		}
		return nil
	}
	command.RunE = a.connected(func(ctx context.Context, c *connection, _ []string) error {
		if *pool != "" {
			return a.forgetPool(ctx, c, canonical(*pool))
		}
		// The list is asked as well as the record: the entry may have been removed a moment ago.
		list, err := c.list(ctx)
		if err != nil {
			return err
		}
		refuse := func(host inventory.Host) error {
			switch {
			case host.Kind == source.Machine:
				return errors.New("it is a Machine: delete it, or scale down its MachineSet")
			case host.State == statemachine.Deleting:
				return nil
			case list == nil && !host.Unlisted:
				return fmt.Errorf("the ConfigMap %s is missing, which removes no host: create it without this one", c.own(names.InstanceList))
			case list != nil && listsHost(list, host):
				return fmt.Errorf("it is still listed: remove its entry with `oc edit configmap %s -n %s`", names.InstanceList, c.namespace)
			default:
				return nil
			}
		}
		return a.annotateHosts(ctx, c, hosts, request{
			annotation: names.Forget, value: present, refuse: refuse, done: "to be forgotten", unchanged: "already to be forgotten",
		})
	})
	return command
}
