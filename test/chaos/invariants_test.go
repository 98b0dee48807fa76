//go:build linux

package chaos

import (
	"bytes"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/sandbox/openshift"
	"github.com/winch-operator/winch/test/simhost"
)

const startupTaint = "startup-taint.cluster-autoscaler.kubernetes.io/winch"

// podServices are those whose stop a pod feels.
var podServices = []string{"containerd", "kubelet", "hybrid-overlay-node", "kube-proxy", "csi-proxy"}

// checkHostEvent runs while the process that caused the event stands still.
func (c *campaign) checkHostEvent(m *member, event simhost.Event) {
	ofPods := slices.Contains(podServices, event.Subject)
	switch {
	case m.terminating():
	case event.Kind == simhost.ServiceDeleted && ofPods && m.wanted():
		c.violate("a listed host is cleaned: %s lost its service %s", m, event.Subject)
	case event.Kind == simhost.ServiceStopped && ofPods:
		c.checkDrained(m, "its service "+event.Subject+" was stopped")
	case event.Kind == simhost.RebootOrdered:
		if m.rebootsOwed.Add(-1) < 0 {
			c.violate("a needless reboot: %s has the Containers feature, and no request is open", m)
		}
		c.checkDrained(m, "it was restarted")
	case event.Kind == simhost.LoggedIn, event.Kind == simhost.CommandStarted:
		c.trail.active()
		if since := m.stranger.Load(); since != nil && event.Time.After(*since) {
			c.violate("something is sent to a host whose key changed: %s", m)
		}
	case event.Kind == simhost.LoginRefused, event.Kind == simhost.FileRenamed && event.Subject == simhost.AuthorizedKeysPath:
		c.checkNotLockedOut(m)
	}
}

// checkDrained wants the Node to be missing, not yet opened to pods, or cordoned with every pod evicted.
func (c *campaign) checkDrained(m *member, harm string) {
	node := m.node()
	if !c.find(node) || slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == startupTaint }) {
		return
	}
	if left := c.podsOn(m); !node.Spec.Unschedulable || len(left) > 0 {
		c.violate("a serving node is disturbed without a drain: %s had cordoned=%t and %d pods when %s", m, node.Spec.Unschedulable, len(left), harm)
	}
}

// podsOn gives the users' pods that nobody has evicted.
func (c *campaign) podsOn(m *member) []corev1.Pod {
	var pods corev1.PodList
	c.insist("a list of pods", func(ctx context.Context) error {
		return c.Client.List(ctx, &pods, client.InNamespace("default"), client.MatchingFields{"spec.nodeName": m.Instance.NodeName})
	})
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })
}

// checkNotLockedOut wants the host to accept a key whose private half is in the keyring, while there is one.
func (c *campaign) checkNotLockedOut(m *member) {
	accepted, ring := m.Show().AuthorizedKeys, keyring()
	if !c.find(ring) {
		return
	}
	for _, key := range c.issuedKeys() {
		for _, saved := range ring.Data {
			if slices.Contains(accepted, key.Line) && bytes.Equal(saved, key.PEM) {
				return
			}
		}
	}
	c.violate("Winch is locked out: %s accepts %d keys, and the keyring has none of them", m, len(accepted))
}

// cordons gives the host whose Node a write cordons, if any, and notes whether that takes it away from its pods.
func (c *campaign) cordons(w *write) *member {
	_, name, _ := strings.Cut(w.request.URL.Path, "/nodes/")
	m := c.memberOfNode(name)
	if m == nil || !bytes.Contains(w.body, []byte(`"unschedulable":true`)) {
		return nil
	}
	if node := m.node(); c.find(node) && !node.Spec.Unschedulable {
		m.takenOut.Store(openshift.NodeReady(node) && len(c.podsOn(m)) > 0)
	}
	return m
}

// checkBudget counts the Nodes that Winch cordoned while they ran pods. Machine API's cordons are not
// Winch's, and a slot is lost with the record that holds it.
func (c *campaign) checkBudget() {
	var nodes []corev1.Node
	c.insist("a list of Nodes", func(ctx context.Context) (err error) {
		nodes, err = c.WindowsNodes(ctx)
		return err
	})
	cordoned := c.fleet(func(m *member) bool {
		return m.takenOut.Load() && !m.terminating() && !m.recordLost.Load() &&
			slices.ContainsFunc(nodes, func(node corev1.Node) bool { return node.Name == m.Instance.NodeName && node.Spec.Unschedulable })
	})
	if len(cordoned) > budget {
		c.violate("more nodes are disrupted than the budget of %d: %v", budget, cordoned)
	}
}

// checkRequest judges a line of the audit log. Having tried is enough, even if the API server refused.
func (c *campaign) checkRequest(r sandbox.Request) {
	if r.User.Name != sandbox.OperatorUser || !r.IsWrite() {
		return
	}
	deletes, name := strings.HasPrefix(r.Verb, "delete"), r.Object.Name
	switch r.Object.Resource {
	case "machines":
		if deletes {
			c.violate("a Machine is deleted: %s", r.URI)
		}
	case "nodes":
		switch m := c.memberOfNode(name); {
		case m == nil:
			c.violate("a Linux Node is written: %s %s", r.Verb, r.URI)
		case deletes && m.wanted():
			c.violate("a listed host is cleaned: the Node of %s is deleted", m)
		}
	}
}

// memberOfNode also finds a host that no longer exists.
func (c *campaign) memberOfNode(name string) *member {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, m := range c.members {
		if m.Instance.NodeName == name {
			return m
		}
	}
	return nil
}
