//go:build linux

package chaos

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/test/sandbox"
)

const garbledCA = "-----BEGIN CERTIFICATE-----\nno certificate\n"

// spoiler takes away or garbles an input, which only the administrator can put right.
type spoiler struct {
	// says is how Winch must name the input.
	says  string
	spoil func(*campaign) (mend func())
}

var spoilers = []spoiler{
	{"cloud-private-key", func(c *campaign) func() {
		c.delete(secret(sandbox.Namespace, "cloud-private-key"))
		return c.writeInputs
	}},
	{"windows-instances", func(c *campaign) func() {
		c.delete(instanceList())
		return c.writeInputs
	}},
	{"ControllerConfig", func(c *campaign) func() {
		c.setKubeletCA([]byte(garbledCA))
		return func() { c.setKubeletCA(*c.kubeletCA.Load()) }
	}},
	{"WindowsPool " + machinePool, func(c *campaign) func() {
		c.delete(pool())
		return c.writePool
	}},
	{"Proxy", func(c *campaign) func() {
		c.delete(clusterProxy())
		return func() {
			proxy := clusterProxy()
			proxy.Spec.HTTPProxy = proxyURL
			c.create(proxy)
		}
	}},
}

// garbledInputs judges P7. Each input stays spoilt until Winch has said so, and no node may notice.
func garbledInputs(c *campaign, r round) {
	c.leaveUndisturbed(anyMember)
	c.checkPauseOutlastsItsObject(r)
	c.checkNewerRecordIsLeftAlone(choose(r.picks[1], c.fleet((*member).wanted)...))
	c.traps.set(r.traps)
	for _, s := range spoilers {
		c.rotateKey()
		c.inputs.Lock()
		mend := s.spoil(c)
		c.eventually("Winch to name "+s.says, func() error {
			status := c.winch("status", "-o", "json")
			return unless(strings.Contains(status, s.says), "the plugin says:\n%s", status)
		})
		mend()
		c.inputs.Unlock()
	}
}

func (c *campaign) checkPauseOutlastsItsObject(r round) {
	paused := func() error {
		records, err := c.Records(c.ctx)
		return errors.Join(err, unless(!slices.ContainsFunc(records, func(r sandbox.Record) bool { return r.Reason != "Paused" }), "they show %v", records),
			unless(c.trail.quietFor() >= roundQuiet, "the operator goes on"))
	}
	c.switchOn(fleetMap(), "paused")
	c.eventually("the fleet's pause", paused)
	c.rotateKey()
	c.whileStopped(func() { spoilOwnObject(c, r.picks[0]%2) })
	c.eventually("the fleet's ConfigMap to be mended", func() error {
		fleet := fleetMap()
		return unless(c.find(fleet) && strings.HasSuffix(fleet.Data["rollout"], "}"), "it holds %v", fleet.Data)
	})
	c.eventually("the fleet to be paused still", paused)
	for _, m := range c.fleet(func(m *member) bool { return slices.Contains(m.Show().AuthorizedKeys, c.currentKey().Line) }) {
		c.violate("P7: %s is given a new key while the fleet is paused", m)
	}
	c.switchOff(fleetMap(), "paused")
	c.settle(roundQuiet / 2)
}

func (c *campaign) checkNewerRecordIsLeftAlone(m *member) {
	memory := func() string {
		record := m.record()
		c.find(record)
		return record.GetAnnotations()[sandbox.Prefix+"memory"]
	}
	own := memory()
	newer := `{"future":true,"format":99` + own[strings.IndexByte(own, ','):]
	c.patch(m.record(), annotation, sandbox.Prefix+"memory", newer)
	c.eventually("a newer record to be noticed", func() error {
		if now := memory(); now != newer {
			c.violate("P7: the newer record of %s is rewritten as %s", m, now)
		}
		_, reason := c.shown(m)
		return unless(reason == "NewerFormat", "it shows %s", reason)
	})
	c.patch(m.record(), annotation, sandbox.Prefix+"memory", own)
}

// spoilOwnObject deletes or garbles one in which Winch keeps the rollout. The first two are the fleet's ConfigMap.
func spoilOwnObject(c *campaign, pick int) {
	object := choose[client.Object](pick/2, fleetMap(), secret(sandbox.Namespace, "winch-settings"))
	switch key := choose(pick/2, "data", "stringData"); pick % 2 {
	case 0:
		c.delete(object)
	default:
		c.patch(object, `{%q:{"rollout":%[2]q,"default":%[2]q}}`, key, fmt.Sprint(`{"`, pick))
	}
}
