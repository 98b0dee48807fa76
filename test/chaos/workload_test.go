//go:build linux

package chaos

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/sandbox/openshift"
)

// The fleet keeps its size: each round replaces one Machine, and one listed host with the spare.
const (
	machines    = 4
	listedHosts = 4
	budget      = 2
)

// join brings up the first fleet, with no faults.
func (c *campaign) join() {
	token := secret(openshift.BootstrapNamespace, openshift.BootstrapSecret)
	c.find(token)
	c.secrets.add("the bootstrap token", token.Data["token"])
	c.addKey(c.Key)
	c.member(c.BYOH[listedHosts]).leaving.Store(true)
	c.writeInputs()
	c.insist("the MachineSet", func(ctx context.Context) error { return c.Apply(ctx, c.WindowsMachineSet("windows", machines)) })
	c.settle(0)
}

// prepare begins a round on a settled fleet: it gives each node a pod to lose, and says who leaves and who restarts.
func (c *campaign) prepare(r round) {
	for _, m := range c.fleet(anyMember) {
		m.pinned.Store(m.wanted())
		m.identityStruck.Store(false)
		m.recordLost.Store(false)
		m.rebootAsked.Store(false)
		if m.Show().Containers {
			m.rebootsOwed.Store(0)
		}
		if m.wanted() {
			c.insist("a pod", func(ctx context.Context) error { return c.Client.Create(ctx, podOn(m)) })
		}
	}
	spare := c.fleet(func(m *member) bool { return m.Machine == "" && !m.wanted() })[0]
	choose(r.machine, c.fleet(func(m *member) bool { return m.Machine != "" })...).leaving.Store(true)
	choose(r.listed, c.fleet(func(m *member) bool { return m.Machine == "" && m.wanted() })...).leaving.Store(true)
	rebooted := choose(r.rebooted, c.fleet((*member).wanted)...)
	rebooted.rebootAsked.Store(true)
	rebooted.rebootsOwed.Add(1)
	spare.leaving.Store(false)
}

// change asks for all of a round's work at once: joins, removals, a restart, an upgrade and two key rotations.
func (c *campaign) change(r round) {
	for _, m := range c.fleet(anyMember) {
		switch {
		case m.terminating():
			c.insist("a Machine's deletion", func(ctx context.Context) error { return client.IgnoreNotFound(c.Client.Delete(ctx, m.record())) })
		case m.rebootAsked.Load():
			c.insist("a request to restart", func(ctx context.Context) error { return c.annotate(ctx, m.record(), "reboot-required", "") })
		}
	}
	c.rotateKey()
	c.upgrade(r.changed)
	c.pause(r.secondKeyAfter)
	c.rotateKey()
}

func (c *campaign) upgrade(file string) {
	c.operators.Lock()
	defer c.operators.Unlock()
	c.insist("the upgrade", func(ctx context.Context) error { return c.Upgrade(ctx, sandbox.Upgrade{Change: []string{file}}) })
	c.proxy.leader.Store(nil)
}

func (c *campaign) rotateKey() {
	c.inputs.Lock()
	defer c.inputs.Unlock()
	c.addKey(sandbox.NewKey())
	c.writeInputs()
}

func (c *campaign) addKey(key sandbox.Key) {
	c.secrets.add("a private key", key.PEM)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.keys = append(c.keys, key)
}

func (c *campaign) issuedKeys() []sandbox.Key {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.keys
}

func (c *campaign) currentKey() sandbox.Key {
	keys := c.issuedKeys()
	return keys[len(keys)-1]
}

// writeInputs makes the key and the list what they should be.
func (c *campaign) writeInputs() {
	var listed []*sandbox.Host
	for _, m := range c.fleet(func(m *member) bool { return m.Machine == "" && m.wanted() }) {
		listed = append(listed, m.Host)
	}
	c.insist("the key", func(ctx context.Context) error { return c.SetKey(ctx, c.currentKey()) })
	c.insist("the list", func(ctx context.Context) error { return c.List(ctx, listed...) })
}

func podOn(m *member) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", GenerateName: "app-"},
		Spec:       corev1.PodSpec{NodeName: m.Instance.NodeName, Containers: []corev1.Container{{Name: "app", Image: "app"}}},
	}
}
