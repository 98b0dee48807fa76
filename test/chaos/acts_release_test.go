//go:build linux

package chaos

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/simhost"
)

// The kinds of halt.
const revisionHalt, agentHalt, patchHalt = "revision", "agent", "patch"

func badPlugin(c *campaign, r round) {
	c.badRelease(r, "win-overlay.exe", sandbox.Upgrade{BrokenCNI: true})
}

func badKubelet(c *campaign, r round) {
	c.badRelease(r, "kubelet.exe", sandbox.Upgrade{BrokenKubelet: true})
}

func (c *campaign) badRelease(r round, program string, upgrade sandbox.Upgrade) {
	c.badChange(r, &trial{what: "the broken " + program, sees: c.seesNew(program)}, revisionHalt, func() { c.upgrade(upgrade) }, c.rollBack)
}

func badSetting(c *campaign, r round) {
	const good, bad = "--cloud-provider=external", "--cloud-provider=aws"
	sees := func(m *member, event simhost.Event) (has, tells bool) {
		if event.Kind != simhost.ServiceDefined || event.Subject != "kubelet" {
			return false, false
		}
		service, err := m.service("kubelet")
		return slices.Contains(service.Command, bad), err == nil
	}
	c.badChange(r, &trial{what: "the flag " + bad, sees: sees}, revisionHalt,
		func() { c.replaceInMachineConfigs(good, bad) }, func() { c.replaceInMachineConfigs(bad, good) })
}

// badChange judges P3: the rollout halts and says where, and every node serves again with no help.
func (c *campaign) badChange(r round, t *trial, kind string, change, revert func()) {
	t.bad = true
	c.trial.Store(t)
	c.rightHalt.Store(&kind)
	c.traps.set(r.traps)
	change()
	c.eventually(t.what+" to reach a host", func() error {
		return unless(len(t.victims()) > 0 || c.halt(kind) != "", "none has it, and nothing is halted")
	})
	if victims := t.victims(); len(victims) > 0 {
		choose(r.picks[0], (*campaign).pauseVictim, (*campaign).deleteVictim, func(*campaign, *member) {})(c, victims[0])
	}
	c.eventually("the way back from "+t.what, func() error {
		halt, victims := c.halt(kind), t.victims()
		named := len(victims) == 0 || t.resumed() || victims[0].namedIn(halt)
		problems := []error{unless(halt != "" && named, "the halt should name %v, and is %q", victims, halt)}
		for _, m := range c.fleet(func(m *member) bool { return m.served.Load() && m.wanted() && !m.damaged.Load() }) {
			problems = append(problems, m.blame(errors.Join(c.notServing(m), unless(t.stays || !m.onTrial.Load(), "it still has %s", t.what))))
		}
		return errors.Join(problems...)
	})
	c.haltedAndLive(revert)
}

// pauseVictim does what an administrator might who sees a node fail.
func (c *campaign) pauseVictim(m *member) {
	if m.identityStruck.CompareAndSwap(false, true) {
		c.t.Logf("%s pausing %s", stamp(), m)
		c.switchOn(m.record(), "paused")
		c.pause(5 * time.Second)
		c.switchOff(m.record(), "paused")
	}
}

func (c *campaign) deleteVictim(m *member) {
	if failHealthCheck(c, blow{host: m}) != nil {
		c.t.Logf("%s a health check deletes %s", stamp(), m)
	}
}

func badAgent(c *campaign, r round) {
	c.leaveUndisturbed(anyMember)
	c.rightHalt.Store(new(agentHalt))
	c.traps.set(r.traps)
	c.upgrade(sandbox.Upgrade{BrokenAgent: true})
	c.eventually("the broken agent to be halted", func() error {
		problems := []error{unless(c.halt(agentHalt) != "", "it is not")}
		for _, m := range c.fleet((*member).intact) {
			problems = append(problems, m.blame(errors.Join(c.notServing(m), m.notRunning("winch-agent"))))
		}
		return errors.Join(problems...)
	})
	c.haltedAndLive(c.rollBack)
}

// haltedAndLive wants the halt to show, and live changes to go on under it. Then the change is taken back.
func (c *campaign) haltedAndLive(revert func()) {
	c.eventually("the plugin to show the halt", func() error {
		status := c.winch("status")
		return unless(strings.Contains(status, "halted"), "it says:\n%s", status)
	})
	c.checkLiveChanges()
	revert()
	if *c.rightHalt.Load() == revisionHalt {
		c.eventually("the halt to end with its cause", func() error { return unless(c.halt(revisionHalt) == "", "it stands") })
	}
	c.rightHalt.Store(new(string))
}

func (c *campaign) rollBack() { c.deploy("the rollback", c.Rollback) }

func (c *campaign) halt(kind string) string {
	fleet := fleetMap()
	c.find(fleet)
	return haltsIn(fleet)[kind]
}

// haltsIn gives the message of each kind of halt.
func haltsIn(fleet *corev1.ConfigMap) map[string]string {
	var rollout struct{ PatchHalt string }
	_ = json.Unmarshal([]byte(fleet.Data["rollout"]), &rollout) // A fault may have garbled it.
	return map[string]string{revisionHalt: fleet.Data["payloadHalt"], agentHalt: fleet.Data["agentHalt"], patchHalt: rollout.PatchHalt}
}

func (c *campaign) replaceInMachineConfigs(old, replacement string) {
	c.insist("a change to the MachineConfigs", func(ctx context.Context) error {
		configs, err := c.Kubectl(ctx, nil, "get", "machineconfigs", "-o", "json")
		if err != nil || !strings.Contains(configs, old) && !strings.Contains(configs, replacement) {
			return errors.Join(err, fmt.Errorf("none holds %s", old))
		}
		_, err = c.Kubectl(ctx, []byte(strings.ReplaceAll(configs, old, replacement)), "replace", "-f", "-")
		return err
	})
}
