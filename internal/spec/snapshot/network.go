package snapshot

import (
	"context"
	"fmt"
	"math"
	"net/netip"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	operatorv1 "github.com/openshift/api/operator/v1"

	"github.com/winch-operator/winch/internal/reason"
)

// maxServiceBits leaves room for the cluster's DNS, which is address 10 of the service network.
const maxServiceBits = 28

func (s source) serviceNetwork(ctx context.Context, snapshot *Snapshot) error {
	var network configv1.Network
	if err := s.get(ctx, "", singleton, &network); err != nil {
		return err
	}
	if kind := network.Spec.NetworkType; kind != "" && !strings.EqualFold(kind, string(operatorv1.NetworkTypeOVNKubernetes)) {
		return &Problem{
			Reason:  reason.NoHybridOverlay,
			Message: fmt.Sprintf("the cluster's network type is %q; Windows nodes need OVNKubernetes with its hybrid overlay, so migrate to it", kind),
		}
	}
	for _, text := range network.Spec.ServiceNetwork {
		if cidr, err := netip.ParsePrefix(strings.TrimSpace(text)); err == nil && cidr.Addr().Is4() && cidr.Bits() <= maxServiceBits {
			snapshot.ServiceCIDR = cidr.Masked()
			return nil
		}
	}
	return notReady("spec.serviceNetwork of network.config %q is %q; Windows nodes need an IPv4 range of /%d or larger there",
		singleton, network.Spec.ServiceNetwork, maxServiceBits)
}

func (s source) hybridOverlay(ctx context.Context, snapshot *Snapshot) error {
	var network operatorv1.Network
	if err := s.get(ctx, "", singleton, &network); err != nil {
		return err
	}
	ovn := network.Spec.DefaultNetwork.OVNKubernetesConfig
	if ovn == nil || ovn.HybridOverlayConfig == nil || len(ovn.HybridOverlayConfig.HybridClusterNetwork) == 0 {
		return &Problem{
			Reason: reason.NoHybridOverlay,
			Message: "the OVN hybrid overlay is off; run `oc edit network.operator cluster` and give " +
				"spec.defaultNetwork.ovnKubernetesConfig.hybridOverlayConfig.hybridClusterNetwork " +
				"an unused range, such as [{cidr: 10.132.0.0/14, hostPrefix: 23}]",
		}
	}
	if port := ovn.HybridOverlayConfig.HybridOverlayVXLANPort; port != nil {
		snapshot.VXLANPort = *port
	}
	if snapshot.VXLANPort > math.MaxUint16 {
		return notReady("hybridOverlayVXLANPort of network.operator %q is %d; set it to a UDP port", singleton, snapshot.VXLANPort)
	}
	return nil
}
