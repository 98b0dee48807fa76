package cli

import (
	"context"
	"reflect"

	"github.com/spf13/cobra"

	"github.com/winch-operator/winch/internal/host/inventory"
)

type statusView struct {
	Namespace string             `json:"namespace"`
	Operator  inventory.Operator `json:"operator"`
	Rollout   rolloutView        `json:"rollout"`
	Hosts     []hostView         `json:"hosts"`
	Unmanaged []nodeView         `json:"unmanagedNodes,omitempty"`
}

func (a *app) statusCommand() *cobra.Command {
	var output format
	var watch bool
	command := &cobra.Command{
		Use:        "status",
		Short:      "List every host, and the progress of the rollout",
		SuggestFor: []string{"get", "list", "nodes"},
		Args:       cobra.NoArgs,
		RunE: a.connected(func(ctx context.Context, c *connection, _ []string) error {
			table := newStatusTable(a.Out, output.name == wideFormat)
			var last statusView
			return a.follow(ctx, c, func() (bool, error) {
				view, err := viewStatus(ctx, c)
				if err != nil || reflect.DeepEqual(view, last) {
					return false, err
				}
				last = view
				if !output.structured() {
					return !watch, table.print(view)
				}
				if watch && output.name == yamlFormat {
					say(a.Out, "---")
				}
				return !watch, output.encode(a.Out, view)
			})
		}),
	}
	output.bind(command)
	command.Flags().BoolVarP(&watch, "watch", "w", false, "Go on to print each change")
	return command
}

func viewStatus(ctx context.Context, c *connection) (statusView, error) {
	operator, err := c.operator(ctx)
	if err != nil {
		return statusView{}, err
	}
	all, err := c.inventory(ctx)
	view := statusView{Namespace: c.namespace, Operator: operator, Rollout: viewRollout(all), Hosts: []hostView{}}
	for _, host := range all.Hosts {
		view.Hosts = append(view.Hosts, viewHost(all, host))
	}
	for _, node := range all.Unmanaged() {
		view.Unmanaged = append(view.Unmanaged, viewNode(node))
	}
	return view, err
}
