package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/cli/words"
	"github.com/winch-operator/winch/internal/host/instances"
	"github.com/winch-operator/winch/internal/host/inventory"
	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/host/source"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/internal/rules/guard"
	"github.com/winch-operator/winch/internal/rules/images"
	"github.com/winch-operator/winch/internal/spec/forecast"
	"github.com/winch-operator/winch/internal/ssh/sshkey"
	"github.com/winch-operator/winch/statemachine"
)

// waitState is the inventory together with what the operator may not have noticed yet. A record that says Ready is
// believed only if nothing here contradicts it.
type waitState struct {
	inventory.Inventory
	operator inventory.Operator
	sets     []machinev1beta1.MachineSet
	// list is nil if the ConfigMap is missing.
	list *corev1.ConfigMap
	// images is empty for a user who may not read them.
	images images.Objects
	// matched holds the hosts that a filter has matched in any look. A host is still awaited once its Node has gone,
	// and the labels with it.
	matched map[string]bool
	// planned has, by host, the first change that its pool asks for.
	planned map[string]string
}

// readWaitState reads the requests before the records: the operator drops a request only once a record shows it.
func readWaitState(ctx context.Context, c *connection) (s waitState, err error) {
	if s.operator, err = c.installedOperator(ctx); err != nil {
		return s, err
	}
	var sets machinev1beta1.MachineSetList
	if err := (machinesOptional{c}).List(ctx, &sets, client.InNamespace(names.MachineAPINamespace)); err != nil {
		return s, err
	}
	s.sets = sets.Items
	if s.list, err = c.list(ctx); err != nil {
		return s, err
	}
	if s.images, err = images.Read(ctx, c); err != nil && !apierrors.IsForbidden(err) {
		return s, err
	}
	if s.Inventory, err = c.inventory(ctx); err != nil {
		return s, err
	}
	if s.planned, err = s.readPlanned(ctx, c); err != nil {
		return s, err
	}
	key, err := c.loginKey(ctx)
	if key != nil {
		s.Fleet.Target.Key = sshkey.Hash(key)
	}
	return s, err
}

// readPlanned goes by the pools themselves, since one may have been applied a moment ago. Someone who may not read
// them or their Secrets has only the operator's word.
func (s waitState) readPlanned(ctx context.Context, c *connection) (map[string]string, error) {
	cluster, err := forecast.Of(ctx, c, c.namespace, s.Inventory, s.sets)
	if apierrors.IsForbidden(err) || meta.IsNoMatchError(err) || err == nil && len(cluster.Objects) == 0 {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	planned := map[string]string{}
	for _, step := range cluster.Steps(nil, c.clock.now()) {
		planned[step.Host] = step.Changes[0]
	}
	return planned, nil
}

// remaining says what still stands between some hosts, or all, and a goal.
func (s waitState) remaining(selected *selection, wanted goal) ([]string, error) {
	var remaining []string
	// No state can be believed then, but a record that is gone is gone.
	if s.operator.Down() && wanted != gone {
		remaining = append(remaining, s.operator.Message)
	}
	if wanted == goal(statemachine.Ready) {
		remaining = append(remaining, s.unseenRegistryRules()...)
	}
	var hosts []inventory.Host
	if len(selected.names) == 0 {
		hosts = s.Filter(func(host inventory.Host) bool {
			s.matched[host.Name] = s.matched[host.Name] || selected.matches(host)
			return s.matched[host.Name]
		})
	}
	switch {
	case wanted == gone:
	case !selected.narrows():
		remaining = slices.Concat(remaining, s.unscaledSets(s.sets), s.unrecordedEntries())
	case selected.filters() && len(hosts) == 0:
		remaining = append(remaining, fmt.Sprintf("no host matches %s yet", selected))
	case selected.filters():
		remaining = append(remaining, s.unscaledSets(s.setsOf(hosts))...)
	}
	for _, name := range selected.names {
		switch host, err := findHost(s.Inventory, name); {
		case err == nil:
			hosts = append(hosts, host)
		case !errors.Is(err, errNoSuchHost):
			return nil, err
		case s.trace(name) != "":
			remaining = append(remaining, name+": "+s.trace(name))
		case wanted != gone:
			remaining = append(remaining, name+": no such host yet")
		}
	}
	for _, host := range hosts {
		if why := s.shortOf(host, wanted); why != "" {
			remaining = append(remaining, host.Name+": "+why)
		}
	}
	return remaining, nil
}

// trace says what there is of a host that has no record, if anything.
func (s waitState) trace(name string) string {
	if s.list != nil && hasEntry(s.list, name) {
		return "listed, but it has no record yet"
	}
	if node := findUnmanaged(s.Inventory, name); node != nil {
		return "Winch does not manage its Node, which is " + inventory.NodeStatus(node)
	}
	return ""
}

// shortOf says why a host has not reached a goal, or nothing if it has.
func (s waitState) shortOf(host inventory.Host, wanted goal) string {
	state := strings.TrimSpace(fmt.Sprintf("%s (%s), Node %s. %s", host.State, host.Reason, orNone(host.NodeStatus()), host.Message))
	switch {
	case wanted == inMaintenance && !host.Annotated(names.Maintenance):
		return fmt.Sprintf("no maintenance is requested; run `oc winch maintenance %s`", host.Name)
	case wanted == inMaintenance && host.Reason == reason.InMaintenance:
		return ""
	case host.State == "":
		return "Winch has not seen it yet"
	case goal(host.State) != wanted:
		return state
	case host.State != statemachine.Ready:
		return ""
	// A pause alone leaves nothing to wait for.
	case host.Condition() != inventory.Settled && host.Reason != reason.Paused:
		return state
	}
	switch pending := s.Pending(host); {
	case len(pending) > 0:
		return "pending: " + pending[0].What
	case s.planned[host.Name] != "":
		return "pending: " + s.planned[host.Name]
	case host.Object.GetDeletionTimestamp() != nil, host.Kind == source.Listed && s.list != nil && !listsHost(s.list, host):
		return "pending: removal"
	case !s.UpToDate(host):
		return "not up to date: " + state
	case !record.NodeReady(host.NodeObject):
		return "its Node is " + host.NodeStatus()
	default:
		return ""
	}
}

// unseenRegistryRules passes over rules that the operator cannot read, but not over direct-pulls: whoever waits for that
// is about to stop the agents.
func (s waitState) unseenRegistryRules() []string {
	if len(s.images) == 0 || s.Fleet.Registries == s.images.Digest() || s.Fleet.Registries == "" && !s.images.Direct() {
		return nil
	}
	return []string{strings.TrimSpace("Winch has not taken up the cluster's registry rules yet. " + s.Fleet.ProblemMessage)}
}

func (s waitState) unrecordedEntries() []string {
	if s.list == nil {
		return nil
	}
	recorded := map[string]bool{}
	for _, host := range s.Hosts {
		recorded[instances.Host(host.Name)] = true
	}
	// A faulty entry never becomes a host.
	missing := guard.List(s.list).Strings()
	entries, _ := instances.Parse(s.list.Data)
	for _, entry := range entries {
		if !recorded[entry.Host] {
			missing = append(missing, entry.Key+": listed, but it has no record yet")
		}
	}
	return missing
}

// setsOf gives the MachineSets that own some of the hosts.
func (s waitState) setsOf(hosts []inventory.Host) []machinev1beta1.MachineSet {
	return slices.DeleteFunc(slices.Clone(s.sets), func(set machinev1beta1.MachineSet) bool {
		return !slices.ContainsFunc(hosts, func(host inventory.Host) bool { return metav1.IsControlledBy(host.Object, &set) })
	})
}

func (s waitState) unscaledSets(sets []machinev1beta1.MachineSet) []string {
	owned := map[string]int{}
	for _, host := range s.Hosts {
		if owner := metav1.GetControllerOfNoCopy(host.Object); owner != nil {
			owned[owner.Name]++
		}
	}
	var unscaled []string
	for _, set := range sets {
		if want := int(ptr.Deref(set.Spec.Replicas, 1)); inventory.ManagedSet(&set) && owned[set.Name] != want {
			unscaled = append(unscaled, fmt.Sprintf("MachineSet %s: has %d of %s", set.Name, owned[set.Name], words.Count(want, "Machine")))
		}
	}
	return unscaled
}
