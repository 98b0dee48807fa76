package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"time"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/cli/derive"
	"github.com/winch-operator/winch/internal/host/inventory"
	"github.com/winch-operator/winch/internal/host/source"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/rules/machineset"
	"github.com/winch-operator/winch/internal/rules/pool"
	"github.com/winch-operator/winch/internal/spec/render"
)

const (
	// joinTime allows for Windows setup, the install of OpenSSH and of the Containers feature, and a restart.
	joinTime = 20 * time.Minute
	// rebootTime allows for a restart that finishes an update.
	rebootTime = 10 * time.Minute
	// defaultStartupTimeout is Machine API's.
	defaultStartupTimeout = 10 * time.Minute
)

func (c *checker) healthChecks(ctx context.Context) error {
	var checks machinev1beta1.MachineHealthCheckList
	if err := c.List(ctx, &checks, client.InNamespace(names.MachineAPINamespace)); err != nil && !meta.IsNoMatchError(err) {
		return err
	}
	machines, err := c.windowsMachines(ctx)
	if err != nil {
		return err
	}
	pools, err := pool.List(ctx, c.Client)
	if err != nil && !meta.IsNoMatchError(err) {
		return err
	}
	for _, check := range checks.Items {
		// Machine API ignores a check whose selector it cannot read.
		selector, err := metav1.LabelSelectorAsSelector(&check.Spec.Selector)
		if err != nil {
			continue
		}
		if covered := slices.DeleteFunc(slices.Clone(machines), func(m windowsMachine) bool { return !selector.Matches(m.labels) }); len(covered) > 0 {
			c.timeouts(&check, longestSetup(covered, pools))
			c.exclusion(&check, selector, machines)
		}
	}
	c.pass("No MachineHealthCheck would delete a Windows Machine that is joining or restarting, or that Winch has taken down")
	return nil
}

type windowsMachine struct {
	labels labels.Set
	pool   string
}

func longestSetup(machines []windowsMachine, pools pool.Pools) (longest time.Duration) {
	for _, machine := range machines {
		if object := pools[machine.pool]; object != nil {
			longest = max(longest, render.SetupTime(&object.Spec))
		}
	}
	return longest
}

// windowsMachines gives the Windows Machines that exist, and those that a MachineSet may make.
func (c *checker) windowsMachines(ctx context.Context) ([]windowsMachine, error) {
	var all []windowsMachine
	for _, host := range c.Hosts {
		if host.Kind == source.Machine {
			all = append(all, windowsMachine{host.Object.GetLabels(), host.Pool})
		}
	}
	sets, err := c.listMachineSets(ctx)
	for _, set := range sets {
		if inventory.ManagedSet(&set) {
			all = append(all, windowsMachine{set.Spec.Template.Labels, machineset.Pool(&set)})
		}
	}
	return all, err
}

func (c *checker) exclusion(check *machinev1beta1.MachineHealthCheck, selector labels.Selector, machines []windowsMachine) {
	// OpenShift's own check for spot instances waits only for the cloud's notice, which no restart brings.
	seesRestarts := slices.ContainsFunc(check.Spec.UnhealthyConditions, func(condition machinev1beta1.UnhealthyCondition) bool {
		return condition.Type != "Terminating"
	})
	selectsDisrupted := slices.ContainsFunc(machines, func(machine windowsMachine) bool {
		return selector.Matches(labels.Merge(machine.labels, labels.Set{names.DisruptedLabel: "true"}))
	})
	if !seesRestarts || !selectsDisrupted {
		return
	}
	// A merge patch replaces a list whole. Text and lists of it always encode.
	expressions, _ := json.Marshal(append(slices.Clone(check.Spec.Selector.MatchExpressions), derive.Undisrupted))
	c.report(Fail,
		fmt.Sprintf("MachineHealthCheck %s does not leave out the label %s, so it may delete a Machine that Winch has taken down", check.Name, names.DisruptedLabel),
		fmt.Sprintf("Run `oc patch machinehealthchecks.machine.openshift.io %s -n %s --type merge -p '{\"spec\":{\"selector\":{\"matchExpressions\":%s}}}'`.",
			check.Name, check.Namespace, expressions))
}

func (c *checker) timeouts(check *machinev1beta1.MachineHealthCheck, setup time.Duration) {
	tooShort := func(field string, timeout, needed time.Duration, during string) {
		c.report(Fail,
			fmt.Sprintf("MachineHealthCheck %s: %s is %s, so it may delete a Windows Machine during a %s", check.Name, field, timeout, during),
			fmt.Sprintf("Set it to at least %.0fm with `oc edit machinehealthchecks.machine.openshift.io %s -n %s`, or narrow its selector.",
				math.Ceil(needed.Minutes()), check.Name, check.Namespace))
	}
	// Zero turns this timeout off.
	if startup := ptr.Deref(check.Spec.NodeStartupTimeout, metav1.Duration{Duration: defaultStartupTimeout}).Duration; startup != 0 && startup < joinTime+setup {
		tooShort("spec.nodeStartupTimeout", startup, joinTime+setup, "join")
	}
	for i, condition := range check.Spec.UnhealthyConditions {
		if condition.Type == corev1.NodeReady && condition.Timeout.Duration < rebootTime {
			tooShort(fmt.Sprintf("spec.unhealthyConditions[%d].timeout", i), condition.Timeout.Duration, rebootTime, "reboot")
		}
	}
}
