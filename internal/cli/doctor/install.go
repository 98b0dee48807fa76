package doctor

import (
	"context"
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/host/inventory"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/internal/release"
)

// install names the overlay of the cluster's release: the plain manifests have one release's payload.
func (c *checker) install() string {
	if r, known := release.Of(c.serverVersion); known {
		return fmt.Sprintf("Run `oc apply -k %s`, or subscribe to the channel %s.", r.Overlay(), r.Channel())
	}
	return "Apply the overlay of this cluster's release, from manifests/releases."
}

func (c *checker) operator(ctx context.Context) error {
	operator, err := inventory.ReadOperator(ctx, c.Client, c.namespace, c.now)
	if err == nil {
		c.installed, c.running = operator.State != inventory.NotInstalled, !operator.Down()
		c.Inventory, err = inventory.Read(ctx, c.Client, c.namespace)
	}
	if c.inventoryErr = err; err != nil {
		return err
	}
	switch operator.State {
	case inventory.NotInstalled:
		c.report(Warn, operator.Message+", so only what it will need is checked", c.install())
		return nil
	case inventory.NotRunning:
		c.report(Fail, operator.Message+", so the hosts' states may be out of date", c.seePods())
	case inventory.Unknown:
		c.report(Fail, operator.Message, "Log in as a cluster administrator.")
	}
	if c.Fleet.Paused {
		c.reportCause(Warn, "The fleet is paused", "Run `oc winch resume`.", reason.Paused)
	}
	c.pass("Winch %s runs in %s", c.Fleet.Target.Version, c.namespace)
	return nil
}

func (c *checker) seePods() string {
	return fmt.Sprintf("See why with `oc describe pods -n %s -l app.kubernetes.io/name=%s`.", c.namespace, names.Operator)
}

func (c *checker) monitoring(ctx context.Context) error {
	var namespace corev1.Namespace
	if err := c.Get(ctx, client.ObjectKey{Name: c.namespace}, &namespace); err != nil {
		return err
	}
	if enabled, _ := strconv.ParseBool(namespace.Labels[names.MonitoringLabel]); !enabled {
		c.report(Warn, "Monitoring is off: there are no alerts, and no graphs of Windows nodes",
			fmt.Sprintf("Run `oc label --overwrite namespace %s %s=true`.", c.namespace, names.MonitoringLabel))
	}
	// Uninstalling upstream takes its Service of the same name along.
	found, err := c.find(ctx, names.ExporterService, &corev1.Service{})
	if err != nil {
		return err
	}
	if !found {
		c.report(Warn, "The Service "+names.ExporterService+" is missing, so the nodes' exporters get no certificate",
			fmt.Sprintf("Run `oc apply -n %s -f manifests/base/monitoring.yaml -l name=%s`.", c.namespace, names.ExporterService))
	}
	c.pass("On")
	return nil
}
