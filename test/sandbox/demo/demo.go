// Package demo tells Winch's story in a sandbox, and checks that it is true.
package demo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/sandbox/openshift"
)

const (
	machines = 3
	// rebootTime is long enough for a reader to see the state.
	rebootTime = 3 * time.Second
	absentZone = "us-central1-d"
)

type demo struct {
	*sandbox.Sandbox
	out io.Writer
}

// Run plays the demo with the programs in bin, and leaves nothing behind.
func Run(ctx context.Context, bin string, out io.Writer) error {
	d := demo{out: out}
	d.say("Starting a local cluster: a real API server and the real operator, with a simulated GCP and simulated Windows hosts.")
	return d.play(ctx, sandbox.Options{Bin: bin, Platform: configv1.GCPPlatformType, RebootTime: rebootTime},
		demo.refuseMachineSet, demo.refuseUserData, demo.refuseLinuxNode, demo.join, demo.checkOutcome)
}

func (d demo) play(ctx context.Context, options sandbox.Options, scenes ...func(demo, context.Context) error) (err error) {
	if options.Dir, err = os.MkdirTemp("", "winch-demo-"); err != nil {
		return err
	}
	defer os.RemoveAll(options.Dir)
	if d.Sandbox, err = sandbox.Start(ctx, options); err != nil {
		return err
	}
	defer d.Close()
	for _, scene := range scenes {
		if err := scene(d, ctx); err != nil {
			return err
		}
	}
	return nil
}

func (d demo) refuseMachineSet(ctx context.Context) error {
	d.say("This MachineSet has two mistakes: a zone that does not exist, and the user data of Linux workers.")
	bad := bytes.ReplaceAll(d.WindowsMachineSet("win", machines), []byte(d.Zone()), []byte(absentZone))
	bad = bytes.ReplaceAll(bad, []byte("windows-user-data"), []byte("worker-user-data"))
	if err := os.WriteFile(d.Path("bad.yaml"), bad, 0o600); err != nil {
		return err
	}
	return d.refused(ctx, []string{absentZone, "worker-user-data"}, "apply", "-f", "bad.yaml")
}

func (d demo) refuseUserData(ctx context.Context) error {
	d.say("The first-boot script follows the SSH key. An edit would lock Winch out of every new Machine.")
	return d.refused(ctx, []string{"userData"},
		"-n", sandbox.MachineNamespace, "patch", "secret", "windows-user-data", "-p", `{"stringData":{"userData":"edited"}}`)
}

func (d demo) refuseLinuxNode(ctx context.Context) error {
	d.say("Windows annotations stay off Linux Nodes.")
	return d.refused(ctx, []string{"pub-key-hash"}, "annotate", "nodes", "-l", "node-role.kubernetes.io/master", sandbox.Prefix+"pub-key-hash=0")
}

func (d demo) join(ctx context.Context) error {
	d.say("With both mistakes mended, the MachineSet is admitted and its Machines join in parallel.")
	if err := os.WriteFile(d.Path("good.yaml"), d.WindowsMachineSet("win", machines), 0o600); err != nil {
		return err
	}
	changes, err := d.watchMachines(ctx)
	if err != nil {
		return err
	}
	defer changes.Stop()
	began := time.Now()
	if _, err := d.kubectl(ctx, "apply", "-f", "good.yaml"); err != nil {
		return err
	}
	fmt.Fprintln(d.out)
	if err := d.showUntilReady(changes, began); err != nil {
		return err
	}
	fmt.Fprintln(d.out)
	_, err = d.kubectl(ctx, "get", "nodes", "-l", "kubernetes.io/os=windows")
	return err
}

func (d demo) checkOutcome(ctx context.Context) error {
	nodes, err := d.WindowsNodes(ctx)
	if err != nil {
		return err
	}
	if len(nodes) != machines {
		return fmt.Errorf("there are %d Windows Nodes, not %d", len(nodes), machines)
	}
	for _, node := range nodes {
		if !openshift.NodeReady(&node) || node.Spec.Unschedulable {
			return fmt.Errorf("the Node %s is not Ready and schedulable", node.Name)
		}
	}
	for _, host := range d.Hosts() {
		if reboots := host.Show().Reboots; reboots != 1 {
			return fmt.Errorf("%s restarted %d times, not once", host.Machine, reboots)
		}
	}
	log, err := d.Operator.Log()
	if err != nil {
		return err
	}
	for _, line := range log {
		if strings.EqualFold(line.Level, "error") {
			return fmt.Errorf("the operator logged an error: %s", line.Text)
		}
	}
	d.say(fmt.Sprintf("%d Windows nodes are Ready, after one restart each and no error in the log. `make sandbox` keeps a cluster up for you.", machines))
	return nil
}

// refused runs a command that a webhook must deny, with a message that has each of the given words.
func (d demo) refused(ctx context.Context, words []string, args ...string) error {
	output, err := d.kubectl(ctx, args...)
	if err == nil {
		return errors.New("that should have been refused")
	}
	for _, word := range words {
		if !strings.Contains(output, word) {
			return fmt.Errorf("the refusal does not mention %s", word)
		}
	}
	return nil
}

func (d demo) kubectl(ctx context.Context, args ...string) (string, error) {
	fmt.Fprint(d.out, "$ kubectl")
	for _, arg := range args {
		if strings.Contains(arg, `"`) {
			arg = "'" + arg + "'"
		}
		fmt.Fprint(d.out, " ", arg)
	}
	cmd := d.Command(ctx, "kubectl", args...)
	cmd.Dir = d.Dir
	output, err := cmd.CombinedOutput()
	fmt.Fprintf(d.out, "\n%s", output)
	return string(output), err
}

func (d demo) say(text string) { fmt.Fprintf(d.out, "\n# %s\n", text) }
