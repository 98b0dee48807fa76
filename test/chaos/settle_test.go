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
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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

// eventually waits for what Winch owes once faults stop. It may come sooner.
func (c *campaign) eventually(what string, check func() error) {
	for began := time.Now(); c.ctx.Err() == nil; c.pause(settlePoll) {
		calm := min(c.traps.calm(), time.Since(began))
		if calm > 0 {
			c.tend()
		}
		err := check()
		if err == nil {
			return
		}
		if calm > settlePatience {
			records, _ := c.Records(c.ctx)
			c.violate("waiting in vain for %s:\n%v\nThe records are %v", what, err, records)
		}
	}
}

// settle waits until no fault is in force, every host is Ready or gone, and the operator has been quiet for a while.
func (c *campaign) settle(quiet time.Duration) {
	c.eventually("the fleet to settle", func() error {
		if c.traps.calm() == 0 || c.trail.quietFor() < quiet {
			return errors.New("the operator goes on writing or talking to hosts")
		}
		return c.unsettled()
	})
}

// tend is all the help that Winch gets: a replica that exited is started, and a rollout that a fault has halted is
// resumed. To Winch, a host that loses its Node, its disk or its new agent in mid-upgrade is the victim of a bad release.
func (c *campaign) tend() {
	if c.operators.TryLock() {
		c.revive()
		c.operators.Unlock()
	}
	fleet := fleetMap()
	if c.get(c.ctx, fleet) != nil || metav1.HasAnnotation(fleet.ObjectMeta, sandbox.Prefix+"resume") {
		return
	}
	halts := haltsIn(fleet)
	delete(halts, *c.rightHalt.Load())
	halt := halts[revisionHalt] + halts[agentHalt] + halts[patchHalt]
	if halt == "" {
		return
	}
	if t := c.trial.Load(); t != nil {
		t.resume()
	}
	if c.annotate(c.ctx, fleet, "resume", "") == nil {
		c.halts++
		c.t.Logf("%s resumed: %s", stamp(), halt)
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
		return fmt.Errorf("want %d hosts, all up to date, and there are %d Nodes", size, len(nodes))
	}
	problems := []error{c.get(c.ctx, userData()), c.get(c.ctx, keyring()), c.get(c.ctx, fleetMap()), c.get(c.ctx, secret(sandbox.Namespace, "winch-webhook-ca"))}
	for _, m := range c.fleet(anyMember) {
		problem := m.notClean()
		if m.wanted() {
			problem = errors.Join(c.notServing(m), c.notMirrored(m), c.notLive(m), c.notCurrent(m))
		}
		problems = append(problems, m.blame(problem))
	}
	return errors.Join(problems...)
}

func (c *campaign) notServing(m *member) error {
	node := m.node()
	if !c.find(node) {
		return errors.New("it has no Node")
	}
	tainted := slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key != "os" })
	if !openshift.NodeReady(node) || node.Spec.Unschedulable || tainted {
		return fmt.Errorf("its Node takes no pods: ready=%t, cordoned=%t, taints %v", openshift.NodeReady(node), node.Spec.Unschedulable, node.Spec.Taints)
	}
	remembered, cutOff := m.served.Load(), m.Show().PodsWithoutNetwork
	return errors.Join(
		unless(!remembered || node.Labels[ownLabel] != "", "its Node has lost the label %s", ownLabel),
		unless(!remembered || len(cutOff) == 0, "it runs the pods %v, which have lost their network", cutOff))
}

func (c *campaign) notMirrored(m *member) error {
	node, version := m.node(), c.Release().Version
	c.find(node)
	state, said := node.Annotations[sandbox.Prefix+"state"], node.Annotations[sandbox.Prefix+"version"]
	return unless(state == "Ready" && (version == "" || said == version), "its Node says %q of version %q", state, said)
}

func (m *member) notRunning(services ...string) error {
	shown := m.Show()
	for _, service := range services {
		if shown.Services[service] != "Running" {
			failures := m.Journal(simhost.ServiceFailed)
			return fmt.Errorf("its service %s does not run; the last to fail was %v", service, failures[max(0, len(failures)-1):])
		}
	}
	return nil
}

// inUse leaves out the inbox and the agent's own folder, which may hold rot until they are next used.
func inUse(path string) bool {
	return strings.HasPrefix(path, `C:\k\`) && !strings.HasPrefix(path, `C:\k\winch\`)
}

// notCurrent looks at the host itself.
func (c *campaign) notCurrent(m *member) error {
	release := c.Release()
	for _, path := range m.Show().Files {
		if !inUse(path) {
			continue
		}
		content, _ := m.ReadFile(path)
		name := path[strings.LastIndexByte(path, '\\')+1:]
		changes := release.Variants[name] != "" || name == "kubelet.exe" || name == "win-overlay.exe"
		if string(content) == rot || changes && !bytes.Equal(content, c.PayloadFile(release, name)) {
			return fmt.Errorf("%s is damaged or out of date", path)
		}
	}
	return errors.Join(m.notRunning("winch-agent"), m.notRunning(podServices...))
}

func (m *member) notClean() error {
	shown := m.Show()
	left := slices.DeleteFunc(shown.Files, func(path string) bool { return !strings.HasPrefix(path, `C:\k\`) && !strings.HasPrefix(path, m.Home()) })
	if len(shown.Services)+len(shown.Networks)+len(left) > 0 || m.terminating() {
		return fmt.Errorf("it is not gone, and has the services %v, the networks %v and the files %v", shown.Services, shown.Networks, left)
	}
	return nil
}
