package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/host/inventory"
	"github.com/winch-operator/winch/internal/names"
)

func (a *app) forgetCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "forget HOST...",
		Short: "Drop unlisted hosts that are gone for good",
		Long: "Drop hosts that have left " + names.InstanceList + " and cannot be reached. Their Nodes are deleted, and the hosts are not cleaned." +
			sets(names.Forget, onRecord),
		Args:              needsHosts,
		ValidArgsFunction: a.completeHosts,
		RunE: a.connected(func(ctx context.Context, c *connection, hosts []string) error {
			// The list, not the record, is asked: the entry may have been removed a moment ago.
			var list corev1.ConfigMap
			if err := c.Get(ctx, c.own(names.InstanceList), &list); client.IgnoreNotFound(err) != nil {
				return err
			}
			refuse := func(host inventory.Host) error {
				if host.Kind == inventory.Machine {
					return errors.New("it is a Machine: delete it, or scale down its MachineSet")
				}
				if _, listed := list.Data[host.Name]; listed && refuseDeleting(host) == nil {
					return fmt.Errorf("it is still listed: remove its entry with `oc edit configmap %s -n %s`", names.InstanceList, c.namespace)
				}
				return nil
			}
			return a.ask(ctx, c, hosts, request{change: annotations{names.Forget: present}, refuse: refuse, done: "to be forgotten"})
		}),
	}
}
