package doctor

import (
	"context"
	"fmt"
	"strconv"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/kube/upstream"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/spec/snapshot"
)

// leaseSilence is several renewals, with room for a clock that differs from the cluster's.
const leaseSilence = time.Minute

const reapply = "Apply Winch's manifests again."

func (e *exam) cluster(ctx context.Context) error {
	cluster, err := snapshot.Read(ctx, e.Client, e.namespace)
	if err != nil {
		return err
	}
	for _, problem := range cluster.Problems {
		if cluster.Settings == nil || !cluster.CanJoin() {
			e.report(Fail, "The cluster cannot take Windows nodes: "+string(problem.Reason), problem.Message)
		} else {
			e.report(Warn, "Hosts keep what they have of an input that cannot be read", problem.Message)
		}
	}
	namespace, installed, err := upstream.Find(ctx, e.Client, e.namespace)
	if err != nil {
		return err
	}
	if installed {
		e.report(Fail, "The Windows Machine Config Operator is installed in "+namespace+", so Winch changes nothing",
			"Uninstall that operator and keep its namespace. Its nodes keep running, and Winch adopts them.")
	}
	e.otherwise("Platform %s, Kubernetes %s, hybrid overlay on", cluster.Platform, e.serverVersion)
	return nil
}

func (e *exam) operator(ctx context.Context) error {
	if err := e.load(ctx); err != nil {
		return err
	}
	if !e.installed {
		e.report(Warn, "Winch is not installed in "+e.namespace+", so only what it will need is checked", "Run `oc apply -k manifests`, or apply install.yaml.")
		return nil
	}
	var lease coordinationv1.Lease
	if _, err := e.find(ctx, names.Operator, &lease); err != nil {
		return err
	}
	if renewed := lease.Spec.RenewTime; ptr.Deref(lease.Spec.HolderIdentity, "") == "" || renewed == nil || time.Since(renewed.Time) > leaseSilence {
		e.report(Fail, "No replica of Winch is at work, so the hosts' states may be old", e.seePods())
	}
	if e.Fleet.Paused {
		e.report(Warn, "The fleet is paused", "Run `oc winch resume`.")
	}
	e.otherwise("Winch %s runs in %s", e.Fleet.Target.Version, e.namespace)
	return nil
}

func (e *exam) seePods() string {
	return fmt.Sprintf("See why with `oc describe pods -n %s -l app.kubernetes.io/name=%s`.", e.namespace, names.Operator)
}

func (e *exam) monitoring(ctx context.Context) error {
	var namespace corev1.Namespace
	if err := e.Get(ctx, client.ObjectKey{Name: e.namespace}, &namespace); err != nil {
		return err
	}
	if enabled, _ := strconv.ParseBool(namespace.Labels[names.MonitoringLabel]); !enabled {
		e.report(Warn, "Monitoring is off: there are no alerts, and no graphs of Windows nodes",
			fmt.Sprintf("Run `oc label --overwrite namespace %s %s=true`.", e.namespace, names.MonitoringLabel))
	}
	// Uninstalling upstream takes its Service of the same name along.
	found, err := e.find(ctx, names.ExporterService, &corev1.Service{})
	if err != nil {
		return err
	}
	if !found {
		e.report(Warn, "The Service "+names.ExporterService+" is missing, so the nodes' exporters get no certificate", reapply)
	}
	e.otherwise("On")
	return nil
}
