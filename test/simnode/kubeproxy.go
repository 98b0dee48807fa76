package simnode

import (
	"cmp"
	"errors"
	"net/netip"
	"slices"

	kubeproxyv1alpha1 "k8s.io/kube-proxy/config/v1alpha1"

	"github.com/winch-operator/winch/test/simhost"
)

var kubeProxyFlags = grammar{required: "config", requiredSwitches: "windows-service", optional: "v"}

// runKubeProxy reads its configuration once, and exits as soon as that does not fit the pod network.
func (n *Node) runKubeProxy(p *simhost.Process) error {
	flags, err := kubeProxyFlags.parse(p.Args)
	if err != nil {
		return err
	}
	config, err := readYAML[kubeproxyv1alpha1.KubeProxyConfiguration](p, flags.get("config"))
	if err != nil {
		return err
	}
	_, kubeconfigErr := n.cluster.loadKubeconfig(p, config.ClientConnection.Kubeconfig)
	overlayGate, gateSet := config.FeatureGates["WinOverlay"]
	if err := errors.Join(kubeconfigErr,
		need(config.Kind == "KubeProxyConfiguration" && config.APIVersion == "kubeproxy.config.k8s.io/v1alpha1",
			"the file is no KubeProxyConfiguration"),
		need(config.Mode == "kernelspace", "mode %q is not supported on Windows", config.Mode),
		need(overlayGate || !gateSet, "an overlay network needs the WinOverlay gate"),
		need(config.HostnameOverride != "", "hostnameOverride does not name the node"),
		need(config.Winkernel.EnableDSR, "packets are lost without enableDSR"),
		fitsNetwork(p, &config),
	); err != nil {
		return err
	}
	p.Started()
	var misfit error
	stopped := p.Host().Await(p.Context(), func() bool {
		misfit = fitsNetwork(p, &config)
		return misfit != nil
	})
	return cmp.Or(misfit, stopped)
}

func fitsNetwork(p *simhost.Process, config *kubeproxyv1alpha1.KubeProxyConfiguration) error {
	network, endpoints, err := liveNetwork(p, config.Winkernel.NetworkName)
	vip, _ := netip.ParseAddr(config.Winkernel.SourceVip)
	return cmp.Or(err,
		need(config.ClusterCIDR == network.Subnet.String(), "clusterCIDR %q is not the network's, %s", config.ClusterCIDR, network.Subnet),
		need(slices.Contains(endpoints, vip), "sourceVip %q is no endpoint of the network", config.Winkernel.SourceVip),
	)
}
