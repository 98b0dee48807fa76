package cli

import (
	"context"
	"reflect"

	"github.com/spf13/cobra"
)

type statusView struct {
	Namespace string      `json:"namespace"`
	Rollout   rolloutView `json:"rollout"`
	Hosts     []hostView  `json:"hosts"`
}

func (a *app) statusCommand() *cobra.Command {
	var output format
	var watch bool
	command := &cobra.Command{
		Use:   "status",
		Short: "List every host, and the progress of the rollout",
		Args:  cobra.NoArgs,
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
	all, err := c.inventory(ctx)
	view := statusView{Namespace: c.namespace, Rollout: viewRollout(all), Hosts: []hostView{}}
	for _, host := range all.Hosts {
		view.Hosts = append(view.Hosts, viewHost(all, host))
	}
	return view, err
}
