package controllers

import (
	"context"
	"net/netip"
	"slices"

	configv1 "github.com/openshift/api/config/v1"
	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/winch-operator/winch/test/sandbox/openshift"
)

const subnetAnnotation = "k8s.ovn.org/hybrid-overlay-node-subnet"

var uninitializedTaint = noSchedule("node.cloudprovider.kubernetes.io/uninitialized")

// setupNodes plays four controllers with one write: the node linker, OVN's subnet allocator, the cloud's, and the one
// that turns conditions into taints. Beside the real controllers it plays only the second and the third.
func (c *controllers) setupNodes() error {
	return ctrl.NewControllerManagedBy(c.mgr).For(&corev1.Node{}).Watches(&machinev1beta1.Machine{}, c.onLinked(&corev1.NodeList{})).
		Complete(each(c, func(ctx context.Context, node *corev1.Node) (reconcile.Result, error) {
			machine, err := c.machineOf(ctx, node)
			if err != nil {
				return done, err
			}
			return done, c.edit(ctx, node, func() {
				c.allocateSubnet(node)
				c.initialize(node)
				if c.BesideReal {
					return
				}
				if machine != nil {
					imposeOnNode(machine, node)
				}
				setTaint(node, noSchedule(corev1.TaintNodeNotReady), !openshift.NodeReady(node) && !unreachable(node))
				setTaint(node, noSchedule(corev1.TaintNodeUnreachable), unreachable(node))
				setTaint(node, noSchedule(corev1.TaintNodeUnschedulable), node.Spec.Unschedulable)
			})
		}))
}

// allocateSubnet goes round the whole network before it gives out a subnet again.
func (c *controllers) allocateSubnet(node *corev1.Node) {
	if !isWindows(node) || metav1.HasAnnotation(node.ObjectMeta, subnetAnnotation) {
		return
	}
	network := netip.MustParsePrefix(openshift.PodNetwork)
	number := c.subnetsGiven.Add(1) % (1 << (24 - network.Bits()))
	base := network.Addr().As4()
	subnet := netip.AddrFrom4([4]byte{base[0], base[1] + byte(number>>8), byte(number), 0})
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, subnetAnnotation, netip.PrefixFrom(subnet, 24).String())
}

// initialize leaves the taint on Azure, where a service on the node must lift it.
func (c *controllers) initialize(node *corev1.Node) {
	addresses := addressesOf(node.Status.Addresses, corev1.NodeInternalIP)
	tainted := slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.MatchTaint(&uninitializedTaint) })
	if !tainted || len(addresses) == 0 || c.Cluster.Platform == configv1.NonePlatformType {
		return
	}
	if instance, found := c.Cloud.InstanceOf(node.Name, addresses[0]); found {
		c.Cluster.Locate(node, instance)
		setTaint(node, uninitializedTaint, c.Cluster.Platform == configv1.AzurePlatformType)
	}
}

func noSchedule(key string) corev1.Taint {
	return corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule}
}

func unreachable(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(condition corev1.NodeCondition) bool {
		return condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionUnknown
	})
}

func isWindows(node *corev1.Node) bool { return node.Labels[corev1.LabelOSStable] == "windows" }
