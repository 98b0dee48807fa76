package snapshot

import (
	"context"
	"math"
	"net/netip"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	operatorv1 "github.com/openshift/api/operator/v1"

	"github.com/winch-operator/winch/internal/reason"
)

// maxServiceBits leaves room for the cluster's DNS, which is address 10 of the service network.
const maxServiceBits = 28

func (r *reading) serviceNetwork(ctx context.Context) error {
	var network configv1.Network
	if err := r.getSingleton(ctx, "network.config", &network); err != nil {
		return err
	}
	if kind := network.Spec.NetworkType; kind != "" && !strings.EqualFold(kind, string(operatorv1.NetworkTypeOVNKubernetes)) {
		return problem(reason.NoHybridOverlay.Because(
			"the network type of network.config %q is %q; Windows nodes need OVNKubernetes with its hybrid overlay, so migrate to it", singleton, kind))
	}
	for _, text := range network.Spec.ServiceNetwork {
		if cidr, err := netip.ParsePrefix(strings.TrimSpace(text)); err == nil && cidr.Addr().Is4() && cidr.Bits() <= maxServiceBits {
			r.settings.ServiceCIDR = cidr.Masked()
			return nil
		}
	}
	return notReady("spec.serviceNetwork of network.config %q is %q; Windows nodes need an IPv4 range of /%d or larger there",
		singleton, network.Spec.ServiceNetwork, maxServiceBits)
}

func (r *reading) hybridOverlay(ctx context.Context) error {
	var network operatorv1.Network
	if err := r.getSingleton(ctx, "network.operator", &network); err != nil {
		return err
	}
	ovn := network.Spec.DefaultNetwork.OVNKubernetesConfig
	if ovn == nil || ovn.HybridOverlayConfig == nil || len(ovn.HybridOverlayConfig.HybridClusterNetwork) == 0 {
		return problem{
			Reason: reason.NoHybridOverlay,
			Message: "the OVN hybrid overlay is off; run `oc edit network.operator cluster` and give " +
				"spec.defaultNetwork.ovnKubernetesConfig.hybridOverlayConfig.hybridClusterNetwork " +
				"an unused range, such as [{cidr: 10.132.0.0/14, hostPrefix: 23}]",
		}
	}
	if port := ovn.HybridOverlayConfig.HybridOverlayVXLANPort; port != nil {
		r.settings.VXLANPort = *port
	}
	if r.settings.VXLANPort > math.MaxUint16 {
		return notReady("hybridOverlayVXLANPort of network.operator %q is %d; set it to a UDP port", singleton, r.settings.VXLANPort)
	}
	return nil
}
