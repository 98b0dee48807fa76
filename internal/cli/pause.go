package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/names"
)

const onRecordOrFleet = onRecord + " or on the ConfigMap " + names.FleetConfigMap

func (a *app) pauseCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "pause [HOST...]",
		Short: "Stop all work on some hosts, or on the whole fleet",
		Long: "Stop all work on some hosts or, with none selected, on the whole fleet. Live changes stop too.\n" +
			"--all pauses each host that there is now, and not the fleet." + sets(names.Paused, onRecordOrFleet),
	}
	hosts := a.selectHosts(command)
	command.Args = hosts.named
	command.RunE = a.connected(func(ctx context.Context, c *connection, _ []string) error {
		if hosts.given() {
			return a.annotateHosts(ctx, c, hosts, request{annotation: names.Paused, value: present, done: "paused", unchanged: "already paused"})
		}
		return a.pauseFleet(ctx, c)
	})
	return command
}

func (a *app) pauseFleet(ctx context.Context, c *connection) error {
	fleet, err := c.fleetConfigMap(ctx)
	if err != nil {
		return err
	}
	if record.SwitchedOn(fleet, names.Paused) {
		say(a.Out, "The fleet is already paused, so there is nothing to do")
		return nil
	}
	if err := c.annotate(ctx, fleet, annotations{names.Paused: present}); err != nil {
		return err
	}
	say(a.Out, "The fleet is paused")
	return nil
}

func (c *connection) fleetConfigMap(ctx context.Context) (*corev1.ConfigMap, error) {
	var fleet corev1.ConfigMap
	err := c.Get(ctx, c.own(names.FleetConfigMap), &fleet)
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("there is no ConfigMap %s, which Winch keeps while it runs there; `oc winch doctor` says why", c.own(names.FleetConfigMap))
	}
	return &fleet, err
}
