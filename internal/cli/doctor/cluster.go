package doctor

import (
	"context"
	"fmt"
	"net/netip"

	configv1 "github.com/openshift/api/config/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/kube/upstream"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/internal/release"
	"github.com/winch-operator/winch/internal/spec/snapshot"
)

var (
	classE    = netip.MustParsePrefix("240.0.0.0/4")
	singleton = client.ObjectKey{Name: "cluster"}
)

func (c *checker) cluster(ctx context.Context) error {
	oldest := release.All[0]
	if server, err := version.ParseGeneric(c.serverVersion); err == nil && server.Minor() < oldest.Kubernetes {
		c.report(Fail, fmt.Sprintf("The cluster runs Kubernetes %s, and Winch needs OpenShift %s (Kubernetes 1.%d) or later",
			c.serverVersion, oldest.Name(), oldest.Kubernetes), "Upgrade the cluster first.")
	}
	var infrastructure configv1.Infrastructure
	if err := c.Get(ctx, singleton, &infrastructure); client.IgnoreNotFound(err) != nil {
		return err
	}
	if infrastructure.Status.ControlPlaneTopology == configv1.ExternalTopologyMode {
		c.report(Fail, "The cluster has a hosted control plane, which Winch does not support",
			"Use a cluster with control-plane nodes of its own: Winch runs on them, and reads the cluster's MachineConfigs.")
		return nil
	}
	cluster, err := snapshot.Read(ctx, c.Client, c.namespace)
	if err != nil {
		return err
	}
	for _, problem := range cluster.Problems {
		if cluster.Settings == nil || !cluster.CanJoin() {
			c.reportCause(Fail, "The cluster cannot take Windows nodes: "+string(problem.Reason), problem.Message, problem.Reason)
		} else {
			c.reportCause(Warn, "Hosts keep what they have of an input that cannot be read", problem.Message, problem.Reason)
		}
	}
	if err := c.addressRanges(ctx); err != nil {
		return err
	}
	namespace, installed, err := upstream.Find(ctx, c.Client, c.namespace)
	if err != nil {
		return err
	}
	if installed {
		c.reportCause(Fail, "The Windows Machine Config Operator is installed in "+namespace+", so Winch changes nothing",
			"Uninstall that operator and keep its namespace. Its nodes keep running, and Winch adopts them.", reason.UpstreamInstalled)
	}
	c.pass("Platform %s, Kubernetes %s, hybrid overlay on", cluster.Platform, c.serverVersion)
	return nil
}

// addressRanges looks for class E, which Linux routes and Windows does not.
func (c *checker) addressRanges(ctx context.Context) error {
	var config configv1.Network
	var operator operatorv1.Network
	for _, object := range []client.Object{&config, &operator} {
		if err := c.Get(ctx, singleton, object); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	check := func(what, cidr string) {
		if prefix, err := netip.ParsePrefix(cidr); err == nil && prefix.Overlaps(classE) {
			c.report(Fail, "The "+what+" "+cidr+" is in class E ("+classE.String()+"), which Windows cannot use",
				"Windows nodes need a cluster whose networks lie outside that range, which is chosen when a network is set up.")
		}
	}
	for _, entry := range config.Spec.ClusterNetwork {
		check("pod network", entry.CIDR)
	}
	for _, cidr := range config.Spec.ServiceNetwork {
		check("service network", cidr)
	}
	if ovn := operator.Spec.DefaultNetwork.OVNKubernetesConfig; ovn != nil && ovn.HybridOverlayConfig != nil {
		for _, entry := range ovn.HybridOverlayConfig.HybridClusterNetwork {
			check("hybrid overlay's pod network", entry.CIDR)
		}
	}
	return nil
}
