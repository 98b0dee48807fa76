package cli

import (
	"context"
	"errors"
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
		Use:        "status [HOST...]",
		Short:      "List some hosts or all, and the progress of the rollout",
		SuggestFor: []string{"get", "list", "nodes"},
	}
	hosts := a.selectHosts(command)
	command.Args = hosts.named
	command.RunE = a.connected(func(ctx context.Context, c *connection, _ []string) error {
		table := newStatusTable(a.Out, output.name == wideFormat)
		var last statusView
		return a.follow(ctx, c, func() (bool, error) {
			view, err := viewStatus(ctx, c, hosts, last.Hosts == nil)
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
	})
	output.bind(command)
	command.Flags().BoolVarP(&watch, "watch", "w", false, "Go on to print each change")
	return command
}

// viewStatus gives the selected hosts, and the rollout of the whole fleet. Only at first must the hosts exist: one that
// goes while it is watched is a change to show.
func viewStatus(ctx context.Context, c *connection, s *selection, first bool) (statusView, error) {
	operator, err := c.operator(ctx)
	if err != nil {
		return statusView{}, err
	}
	all, err := c.inventory(ctx)
	if err != nil {
		return statusView{}, err
	}
	hosts, err := s.find(all)
	if err != nil && (first || !errors.Is(err, errNoSuchHost)) {
		return statusView{}, err
	}
	view := statusView{Namespace: c.namespace, Operator: operator, Rollout: viewRollout(all), Hosts: []hostView{}}
	for _, host := range hosts {
		view.Hosts = append(view.Hosts, viewHost(all, host))
	}
	if !s.narrows() {
		for _, node := range all.Unmanaged() {
			view.Unmanaged = append(view.Unmanaged, viewNode(node))
		}
	}
	return view, nil
}
