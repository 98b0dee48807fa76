//go:build linux

package chaos

import (
	"context"
	"encoding/base64"
	"fmt"
	"path"
	"slices"

	configv1 "github.com/openshift/api/config/v1"
	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/sandbox/openshift"
	"github.com/winch-operator/winch/test/sandbox/pki"
)

// The fleet keeps its size: a Machine that goes is replaced, and a listed host by one that stands by.
const (
	machines    = 4
	listedHosts = 4
	budget      = 2
)

const (
	proxyURL = "http://proxy.sandbox.test:3128"
	// ownLabel stands for all that people put on a Node.
	ownLabel = "team"
)

var appLabels = map[string]string{"app": "web"}

// join brings up the first fleet, with no faults.
func (c *campaign) join() {
	token := secret(openshift.BootstrapNamespace, openshift.BootstrapSecret)
	c.find(token)
	c.secrets.add("the bootstrap token", token.Data["token"])
	c.addKey(c.Key)
	c.kubeletCA.Store(&c.CA)
	c.patch(clusterProxy(), `{"spec":{"httpProxy":%q}}`, proxyURL)
	c.until("the cluster to confirm its proxy", func() bool {
		proxy := clusterProxy()
		return c.find(proxy) && proxy.Status.HTTPProxy != ""
	})
	c.member(c.BYOH[listedHosts]).leaving.Store(true)
	c.writeInputs()
	c.editPool(func(spec *poolSpec) { spec.maxPods = firstMaxPods })
	c.insist("the MachineSet", func(ctx context.Context) error { return c.Apply(ctx, c.WindowsMachineSet("windows", 0)) })
	c.patch(&machinev1beta1.MachineSet{ObjectMeta: named(sandbox.MachineNamespace, "windows")},
		`{"metadata":{"labels":{%q:%q}},"spec":{"replicas":%d}}`, sandbox.Prefix+"pool", machinePool, machines)
	c.settle(0)
}

// prepare begins a round on a settled fleet. It gives each node a pod and a label to lose.
func (c *campaign) prepare() {
	c.trial.Store(nil)
	for _, m := range c.fleet(anyMember) {
		m.reset()
		if !m.wanted() {
			continue
		}
		for _, name := range m.Show().PodsWithoutNetwork {
			// Only a host that was taken for a new one in the last round can have such a pod.
			c.delete(&corev1.Pod{ObjectMeta: named("default", path.Base(name))})
		}
		if len(c.podsOn(m)) == 0 {
			c.insist("a pod", func(ctx context.Context) error { return c.Client.Create(ctx, podOn(m)) })
		}
		c.patch(m.node(), `{"metadata":{"labels":{%q:"shop"}}}`, ownLabel)
		c.until("a pod to run on "+m.String(), func() bool {
			return !slices.ContainsFunc(c.podsOn(m), func(pod corev1.Pod) bool { return pod.Status.Phase != corev1.PodRunning })
		})
	}
	c.settle(roundQuiet / 2)
}

// deploy replaces the operator's pods by a step that leaves them running.
func (c *campaign) deploy(what string, step func(context.Context) error) {
	c.operators.Lock()
	defer c.operators.Unlock()
	c.proxy.leader.Store(nil)
	c.insist(what, step)
}

func (c *campaign) upgrade(upgrade sandbox.Upgrade) {
	c.deploy("the upgrade", func(ctx context.Context) error { return c.Upgrade(ctx, upgrade) })
}

// whileStopped makes a change that the next leader meets as it starts.
func (c *campaign) whileStopped(change func()) {
	c.deploy("the operator to stop", func(context.Context) error {
		for _, replica := range c.Replicas() {
			replica.Stop()
		}
		change()
		c.revive()
		return nil
	})
}

func (c *campaign) rotateKey() {
	c.inputs.Lock()
	defer c.inputs.Unlock()
	c.addKey(sandbox.NewKey())
	c.writeInputs()
}

func (c *campaign) rotateKubeletCA() {
	c.inputs.Lock()
	defer c.inputs.Unlock()
	c.kubeletCA.Store(new(slices.Concat(c.CA, pki.NewAuthority("next").PEM())))
	c.setKubeletCA(*c.kubeletCA.Load())
}

func (c *campaign) setKubeletCA(bundle []byte) {
	c.patch(&mcfgv1.ControllerConfig{ObjectMeta: named("", "machine-config-controller")},
		`{"spec":{"kubeAPIServerServingCAData":%q}}`, base64.StdEncoding.EncodeToString(bundle))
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

// spell lists hosts under the entries that a function gives, which may be none.
func (c *campaign) spell(entries func(*member) []string, members ...*member) {
	c.inputs.Lock()
	defer c.inputs.Unlock()
	for _, m := range members {
		m.entries.Store(new(entries(m)))
	}
	c.writeInputs()
}

func byAddress(m *member) []string { return []string{m.IP()} }

// writeInputs makes the key and the list what they should be.
func (c *campaign) writeInputs() {
	entries := map[string]string{}
	for _, m := range c.fleet((*member).listed) {
		for _, entry := range *m.entries.Load() {
			entries[entry] = fmt.Sprint("username=", m.User())
		}
	}
	c.insist("the key", func(ctx context.Context) error { return c.SetKey(ctx, c.currentKey()) })
	c.insist("the list", func(ctx context.Context) error {
		list := instanceList()
		list.Data = entries
		return c.Put(ctx, list)
	})
}

// pinPods lets no pod be evicted until it is undone.
func (c *campaign) pinPods(name string) (undo func()) {
	pin := &policyv1.PodDisruptionBudget{
		ObjectMeta: named("default", name),
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: appLabels}, MinAvailable: new(intstr.FromInt32(1000))},
	}
	c.create(pin)
	return func() { c.delete(pin) }
}

// winch gives what the plugin prints.
func (c *campaign) winch(args ...string) string {
	out, _ := c.Command(c.ctx, "oc-winch", args...).CombinedOutput() // Its exit code repeats what it says.
	return string(out)
}

func clusterProxy() *configv1.Proxy { return &configv1.Proxy{ObjectMeta: named("", "cluster")} }

func podOn(m *member) client.Object {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", GenerateName: "web-", Labels: appLabels},
		Spec:       corev1.PodSpec{NodeName: m.Instance.NodeName, Containers: []corev1.Container{{Name: "app", Image: "app"}}},
	}
}
