package simnode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/keyutil"

	"github.com/winch-operator/winch/internal/agent"
	"github.com/winch-operator/winch/test/simhost"
)

const (
	podNetwork  = "OVNKubernetesHybridOverlayNetwork"
	baseNetwork = "BaseOVNKubernetesHybridOverlayNetwork"

	subnetAnnotation = "k8s.ovn.org/hybrid-overlay-node-subnet"
	macAnnotation    = "k8s.ovn.org/hybrid-overlay-distributed-router-gateway-mac"

	defaultVXLANPort = "4789"
	server2019       = 17763
)

var overlayFlags = grammar{
	required:         "node bootstrap-kubeconfig cert-dir k8s-apiserver k8s-cacert",
	requiredSwitches: "windows-service",
	optional:         "cert-duration hybrid-overlay-vxlan-port loglevel logfile logfile-maxsize logfile-maxbackups logfile-maxage",
}

// overlay is one run of the hybrid overlay. It files no certificate request, and acts with the kubelet's identity.
type overlay struct {
	node               *Node
	process            *simhost.Process
	client             *client
	name, certificates string
}

func (n *Node) runOverlay(p *simhost.Process) error {
	flags, err := overlayFlags.parse(p.Args)
	if err != nil {
		return err
	}
	return logged(p, flags.get("logfile"), func() error {
		o := &overlay{node: n, process: p, name: flags.get("node"), certificates: flags.get("cert-dir")}
		port := cmp.Or(flags.get("hybrid-overlay-vxlan-port"), defaultVXLANPort)
		_, portErr := strconv.ParseUint(port, 10, 16)
		facts, factsErr := p.Facts()
		o.client, err = n.cluster.dial(p, flags.get("bootstrap-kubeconfig"))
		if err := errors.Join(err, portErr, factsErr,
			n.cluster.checkServer(flags.get("k8s-apiserver")),
			checkCABundle(p, flags.get("k8s-cacert")),
			need(facts.Containers, "the Host Networking Service is not running"),
			need(port == defaultVXLANPort || facts.Build > server2019, "this version of HNS has no VXLAN port policy"),
		); err != nil {
			return err
		}
		if _, err := p.Stat(join(o.certificates, "ovnkube-client-current.pem")); err != nil {
			if err := o.rotateCertificate(); err != nil {
				return err
			}
		}
		p.Started()
		return o.serve(p.Context())
	})
}

func (o *overlay) serve(ctx context.Context) error {
	// It does not wait for its Node.
	if _, err := o.client.Nodes().Get(ctx, o.name, metav1.GetOptions{}); apierrors.IsNotFound(err) {
		return err
	}
	node, subnet, err := o.awaitSubnet(ctx)
	if err != nil {
		return err
	}
	if err := o.makeNetworks(ctx, subnet); err != nil {
		return err
	}
	if err := persist(ctx, func() error { return ignoreNotFound(o.announce(ctx, node, subnet)) }); err != nil {
		return err
	}
	cluster := o.node.cluster
	for intact := true; ; {
		changed := cluster.changed(nodeTopic(o.name))
		if now := cached[corev1.Node](cluster.nodes, o.name); intact && (now == nil || now.UID != node.UID) {
			// Only a restart makes the network again.
			intact = false
			if err := o.process.DeleteHNSNetwork(podNetwork); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		select {
		case <-changed:
		case <-o.node.renewOverlay:
			if err := o.rotateCertificate(); err != nil {
				return err
			}
		case <-ctx.Done():
			return nil
		}
	}
}

// awaitSubnet confirms what the shared watch says with the host's own credentials.
func (o *overlay) awaitSubnet(ctx context.Context) (node *corev1.Node, subnet netip.Prefix, err error) {
	cluster := o.node.cluster
	err = persist(ctx, func() error {
		if err := cluster.await(ctx, nodeTopic(o.name), func() bool {
			node = cached[corev1.Node](cluster.nodes, o.name)
			return node != nil && node.Annotations[subnetAnnotation] != ""
		}); err != nil {
			return err
		}
		live, err := o.client.Nodes().Get(ctx, o.name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		subnet, err = netip.ParsePrefix(node.Annotations[subnetAnnotation])
		return cmp.Or(err, need(live.UID == node.UID, "the watch is behind"), need(subnet.Addr().Is4(), "the subnet is not IPv4"))
	})
	return node, subnet.Masked(), err
}

func (o *overlay) makeNetworks(ctx context.Context, subnet netip.Prefix) error {
	if _, _, err := liveNetwork(o.process, baseNetwork); err != nil {
		if err := o.replaceNetwork(ctx, baseNetwork, netip.MustParsePrefix("100.64.0.0/30")); err != nil {
			return err
		}
	}
	if existing, _, err := liveNetwork(o.process, podNetwork); err == nil && existing.Subnet == subnet {
		return nil
	}
	return o.replaceNetwork(ctx, podNetwork, subnet)
}

func (o *overlay) replaceNetwork(ctx context.Context, name string, subnet netip.Prefix) error {
	p := o.process
	if p.DeleteHNSNetwork(name) == nil {
		if err := p.Host().Await(ctx, func() bool {
			_, err := p.HNSNetwork(name)
			return err != nil
		}); err != nil {
			return err
		}
	}
	_, err := p.CreateHNSNetwork(name, subnet, name == baseNetwork)
	return err
}

func (o *overlay) announce(ctx context.Context, node *corev1.Node, subnet netip.Prefix) error {
	mac := append(net.HardwareAddr{0x00, 0x15, 0x5d}, subnet.Addr().AsSlice()[1:]...).String()
	if node.Annotations[macAnnotation] == mac {
		return nil
	}
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, macAnnotation, mac)
	_, err := o.client.Nodes().Patch(ctx, o.name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	return err
}

// rotateCertificate leaves one more dated file, which holds a private key as the real one does.
func (o *overlay) rotateCertificate() error {
	key, err := keyutil.MakeEllipticPrivateKeyPEM()
	dated := "ovnkube-client-" + time.Now().UTC().Format("2006-01-02-15-04-05.000") + ".pem"
	return errors.Join(err,
		o.process.WriteFile(join(o.certificates, dated), key),
		o.process.WriteFile(join(o.certificates, "ovnkube-client-current.pem"), key))
}

// liveNetwork gives a network and its endpoints, unless it is absent or only still listed.
func liveNetwork(p *simhost.Process, name string) (agent.HNSNetwork, []netip.Addr, error) {
	network, networkErr := p.HNSNetwork(name)
	endpoints, endpointsErr := p.HNSEndpoints(name)
	return network, endpoints, cmp.Or(networkErr, endpointsErr)
}
