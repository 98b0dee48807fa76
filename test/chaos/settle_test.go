//go:build linux

package chaos

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/sandbox/openshift"
	"github.com/winch-operator/winch/test/simhost"
)

const (
	// settlePatience is no target: it only ends a campaign that would hang.
	settlePatience = 3 * time.Minute
	settlePoll     = 250 * time.Millisecond
	// roundQuiet is how long the operator must do nothing at the end of a round.
	roundQuiet = 2 * time.Second
)

// lastQuiet, at the end of a long campaign, outlasts the longest of the operator's retries.
func lastQuiet(faults int) time.Duration {
	if faults < 100 {
		return roundQuiet
	}
	return 30 * time.Second
}

// settle waits until no fault is in force, every host is Ready or gone, and the operator has been quiet for a while.
func (c *campaign) settle(quiet time.Duration) {
	for began := time.Now(); c.ctx.Err() == nil; c.pause(settlePoll) {
		calm := min(c.traps.calm(), time.Since(began))
		if calm == 0 {
			continue
		}
		c.tend()
		err := c.unsettled()
		switch {
		case err == nil && c.trail.quietFor() >= quiet:
			return
		case calm < settlePatience:
		case err == nil:
			c.violate("the fleet has settled, and the operator goes on writing or talking to hosts")
		default:
			c.violate("the fleet does not settle once faults stop:\n%v", err)
		}
	}
}

// tend is all the help that Winch gets: a replica that exited is started, and a halted rollout is resumed.
// To Winch, a host that loses its record or its new agent in mid-upgrade looks like the victim of a bad release.
func (c *campaign) tend() {
	if c.operators.TryLock() {
		c.revive()
		c.operators.Unlock()
	}
	fleet := &corev1.ConfigMap{ObjectMeta: named(sandbox.Namespace, "winch-fleet")}
	if c.get(c.ctx, fleet) != nil || fleet.Data["payloadHalt"]+fleet.Data["agentHalt"] == "" {
		return
	}
	if _, asked := fleet.Annotations[sandbox.Prefix+"resume"]; !asked && c.annotate(c.ctx, fleet, "resume", "") == nil {
		c.halts++
		c.t.Logf("%s resumed: %s", time.Now().UTC().Format(clock), fleet.Data["payloadHalt"]+fleet.Data["agentHalt"])
	}
}

func (c *campaign) unsettled() error {
	records, err := c.Records(c.ctx)
	nodes, nodesErr := c.WindowsNodes(c.ctx)
	if err = errors.Join(err, nodesErr); err != nil {
		return err
	}
	const size = machines + listedHosts
	if len(records) != size || len(nodes) != size || slices.ContainsFunc(records, func(r sandbox.Record) bool { return r.State != "Ready" || r.Reason != "UpToDate" }) {
		err = fmt.Errorf("want %d hosts, all Ready, and there are %d Nodes and these records: %v", size, len(nodes), records)
	}
	problems := []error{err, c.get(c.ctx, userData()), c.get(c.ctx, keyring()), c.get(c.ctx, secret(sandbox.Namespace, "winch-webhook-ca"))}
	for _, m := range c.fleet(anyMember) {
		problem := m.notClean()
		if m.wanted() {
			problem = errors.Join(c.notServing(m, nodes), c.notCurrent(m))
		}
		if problem != nil {
			problems = append(problems, fmt.Errorf("%s: %w", m, problem))
		}
	}
	return errors.Join(problems...)
}

func (c *campaign) notServing(m *member, nodes []corev1.Node) error {
	i := slices.IndexFunc(nodes, func(node corev1.Node) bool { return node.Name == m.Instance.NodeName })
	if i < 0 {
		return errors.New("it has no Node")
	}
	node, version := &nodes[i], c.Release().Version
	switch said := node.Annotations; {
	case !openshift.NodeReady(node), node.Spec.Unschedulable, slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key != "os" }):
		return fmt.Errorf("its Node takes no pods: ready=%t, cordoned=%t, taints %v", openshift.NodeReady(node), node.Spec.Unschedulable, node.Spec.Taints)
	case said[sandbox.Prefix+"state"] != "Ready", version != "" && said[sandbox.Prefix+"version"] != version:
		return fmt.Errorf("its Node says %q of version %q", said[sandbox.Prefix+"state"], said[sandbox.Prefix+"version"])
	}
	return nil
}

// notCurrent looks at the host itself. The inbox and the agent's own folder may hold rot until they are next used.
func (c *campaign) notCurrent(m *member) error {
	shown, release := m.Show(), c.Release()
	if !slices.Equal(shown.AuthorizedKeys, []string{c.currentKey().Line}) {
		return fmt.Errorf("it accepts %d keys, and should accept only the current one", len(shown.AuthorizedKeys))
	}
	for _, service := range append([]string{"winch-agent"}, podServices...) {
		if shown.Services[service] != "Running" {
			failures := m.Journal(simhost.ServiceFailed)
			return fmt.Errorf("its service %s does not run; the last to fail was %v", service, failures[max(0, len(failures)-1):])
		}
	}
	for _, path := range shown.Files {
		if !strings.HasPrefix(path, `C:\k\`) || strings.HasPrefix(path, `C:\k\winch\`) {
			continue
		}
		content, _ := m.ReadFile(path)
		name := path[strings.LastIndexByte(path, '\\')+1:]
		if string(content) == rot || release.Variants[name] != "" && !bytes.Equal(content, c.PayloadFile(release, name)) {
			return fmt.Errorf("%s is damaged or out of date", path)
		}
	}
	return nil
}

func (m *member) notClean() error {
	shown := m.Show()
	left := slices.DeleteFunc(shown.Files, func(path string) bool { return !strings.HasPrefix(path, `C:\k\`) && !strings.HasPrefix(path, m.Home()) })
	if len(shown.Services)+len(shown.Networks)+len(left) > 0 || m.terminating() {
		return fmt.Errorf("it is not gone, and has the services %v, the networks %v and the files %v", shown.Services, shown.Networks, left)
	}
	return nil
}
