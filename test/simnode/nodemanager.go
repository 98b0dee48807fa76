package simnode

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winch-operator/winch/test/simhost"
)

var nodeManagerFlags = grammar{
	required:         "node-name kubeconfig",
	requiredSwitches: "windows-service",
	optional:         "v",
	switches:         "wait-routes",
}

// runNodeManager is Azure's. It lifts the cloud's taint whenever its Node has it.
func (n *Node) runNodeManager(p *simhost.Process) error {
	flags, err := nodeManagerFlags.parse(p.Args)
	if err != nil {
		return err
	}
	client, err := n.cluster.dial(p, flags.get("kubeconfig"))
	if err != nil {
		return err
	}
	p.Started()
	ctx, name := p.Context(), flags.get("node-name")
	uninitialized := func(taint corev1.Taint) bool { return taint.Key == uninitializedTaint }
	lift := func() error {
		if node := cached[corev1.Node](n.cluster.nodes, name); node == nil || !slices.ContainsFunc(node.Spec.Taints, uninitialized) {
			return nil
		}
		node, err := client.Nodes().Get(ctx, name, metav1.GetOptions{})
		if err != nil || !slices.ContainsFunc(node.Spec.Taints, uninitialized) {
			return err
		}
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, uninitialized)
		_, err = client.Nodes().Update(ctx, node, metav1.UpdateOptions{})
		return err
	}
	return n.cluster.await(ctx, nodeTopic(name), func() bool { return persist(ctx, lift) != nil })
}
