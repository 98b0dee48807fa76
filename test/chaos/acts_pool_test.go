//go:build linux

package chaos

import (
	"bytes"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/simhost"
)

// The Machines are in a pool of this name, and the listed hosts in the default one. Each pool has the whole budget.
const machinePool = "cloud"

const (
	kubeletConfig = `C:\k\kubelet.conf`
	// The pool's setting starts at firstMaxPods, and never gets as far as Winch's default.
	firstMaxPods, defaultMaxPods = 20, 250
)

func (m *member) inPoolOf(other *member) bool { return (m.Machine == "") == (other.Machine == "") }

func (m *member) hasMaxPods(count int) (has, known bool) {
	config, err := m.ReadFile(kubeletConfig)
	return bytes.Contains(config, fmt.Appendf(nil, `"maxPods": %d,`, count)), err == nil && string(config) != rot
}

// poolSpec is what the administrator has written in the Machines' pool.
type poolSpec struct {
	maxPods int
	setup   string
}

func pool() *unstructured.Unstructured {
	var object unstructured.Unstructured
	object.SetAPIVersion(sandbox.Prefix + "v1alpha1")
	object.SetKind("WindowsPool")
	object.SetName(machinePool)
	return &object
}

func (c *campaign) writePool() {
	c.insist("the pool", func(ctx context.Context) error {
		return c.Apply(ctx, fmt.Appendf(nil, "apiVersion: %s\nkind: WindowsPool\nmetadata: {name: %s}\nspec: {kubelet: {maxPods: %d}, setup: [%s]}",
			pool().GetAPIVersion(), machinePool, c.pool.maxPods, c.pool.setup))
	})
}

func (c *campaign) editPool(edit func(*poolSpec)) {
	c.inputs.Lock()
	defer c.inputs.Unlock()
	edit(&c.pool)
	c.writePool()
}

// poolChange gives the Machines another kubelet setting, which the listed hosts must not notice.
func poolChange(c *campaign, r round) {
	next := c.pool.maxPods + 1
	c.leaveUndisturbed((*member).listed)
	c.trial.Store(&trial{what: fmt.Sprint("maxPods ", next), sees: func(m *member, event simhost.Event) (has, tells bool) {
		if event.Kind != simhost.FileRenamed || event.Subject != kubeletConfig {
			return false, false
		}
		return m.hasMaxPods(next)
	}})
	c.traps.set(r.traps)
	c.editPool(func(spec *poolSpec) { spec.maxPods = next })
	c.rotateKey()
	c.eventually("the pool's setting on all its hosts", func() error {
		behind := c.fleet(func(m *member) bool {
			has, _ := m.hasMaxPods(next)
			return m.isMachine() && !has
		})
		return unless(len(behind) == 0, "%v lack it", behind)
	})
}

func badStep(c *campaign, r round) {
	script := secret(sandbox.Namespace, "failing-step")
	script.Type, script.StringData = corev1.SecretType(sandbox.Prefix+"setup"), map[string]string{"script.ps1": "exit 7"}
	c.create(script)
	c.leaveUndisturbed((*member).listed)
	sees := func(_ *member, event simhost.Event) (has, tells bool) { return true, event.Kind == simhost.ScriptRan }
	c.badChange(r, &trial{what: "a setup step that fails", sees: sees, stays: true}, revisionHalt,
		func() { c.editPool(func(spec *poolSpec) { spec.setup = "{name: fails, secret: " + script.Name + "}" }) },
		func() { c.editPool(func(spec *poolSpec) { spec.setup = "" }) })
}
