package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/winch-operator/winch/internal/host/inventory"
	"github.com/winch-operator/winch/internal/version"
)

// versions has only the plugin's if there is no cluster to ask.
type versions struct {
	Plugin     string `json:"plugin"`
	Operator   string `json:"operator,omitempty"`
	Kubelet    string `json:"kubelet,omitempty"`
	Kubernetes string `json:"kubernetes,omitempty"`
}

func (a *app) versionCommand() *cobra.Command {
	var output format
	var clientOnly bool
	command := &cobra.Command{
		Use:   "version",
		Short: "Show the versions of the plugin, the operator, its payload's kubelet and the cluster",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			v := versions{Plugin: version.Version}
			if !clientOnly {
				if err = a.readVersions(command.Context(), &v); errors.Is(err, errNoCluster) {
					say(a.ErrOut, "No cluster is configured")
					err = nil
				}
			}
			if output.structured() {
				return errors.Join(output.encode(a.Out, v), err)
			}
			for _, line := range [][2]string{{"Plugin", v.Plugin}, {"Operator", v.Operator}, {"Payload's kubelet", v.Kubelet}, {"Kubernetes", v.Kubernetes}} {
				if line[1] != "" {
					say(a.Out, "%s: %s", line[0], line[1])
				}
			}
			return err
		},
	}
	output.bind(command)
	command.Flags().BoolVar(&clientOnly, "client", false, "Show only the plugin's version")
	return command
}

func (a *app) readVersions(ctx context.Context, v *versions) error {
	c, err := a.connect(ctx)
	if err != nil {
		return err
	}
	server, err := c.server.ServerVersionWithContext(ctx)
	if err != nil {
		return err
	}
	v.Kubernetes = server.GitVersion
	operator, err := c.operator(ctx)
	if err != nil {
		return err
	}
	if operator.State != inventory.Running {
		say(a.ErrOut, "%s", staleWarning(operator))
	}
	all, err := c.inventory(ctx)
	v.Operator, v.Kubelet = all.Fleet.Target.Version, all.Fleet.KubeletVersion
	return err
}
