package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/host/instances"
	"github.com/winch-operator/winch/internal/host/inventory"
	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/internal/rules/guard"
	"github.com/winch-operator/winch/internal/ssh/sshkey"
	"github.com/winch-operator/winch/statemachine"
)

// scene is the inventory together with what the operator may not have noticed yet. A record that says Ready is
// believed only if nothing here contradicts it.
type scene struct {
	inventory.Inventory
	nodes map[string]*corev1.Node
	sets  []machinev1beta1.MachineSet
	// list is nil if the ConfigMap is missing, which removes no host.
	list *corev1.ConfigMap
}

// readScene reads the requests before the records: the operator drops a request only once a record shows it.
func readScene(ctx context.Context, c *connection) (scene, error) {
	s := scene{nodes: map[string]*corev1.Node{}}
	var nodes corev1.NodeList
	if err := c.List(ctx, &nodes, windowsNodes); err != nil {
		return s, err
	}
	for i := range nodes.Items {
		s.nodes[nodes.Items[i].Name] = &nodes.Items[i]
	}
	var sets machinev1beta1.MachineSetList
	if err := (machinesOptional{c}).List(ctx, &sets, client.InNamespace(names.MachineAPINamespace)); err != nil {
		return s, err
	}
	s.sets = sets.Items
	var list corev1.ConfigMap
	if err := c.Get(ctx, c.own(names.InstanceList), &list); err == nil {
		s.list = &list
	} else if client.IgnoreNotFound(err) != nil {
		return s, err
	}
	var err error
	if s.Inventory, err = c.inventory(ctx); err != nil {
		return s, err
	}
	key, err := c.loginKey(ctx)
	if key != nil {
		s.Fleet.Target.Key = sshkey.Hash(key)
	}
	return s, err
}

// remaining says what still stands between some hosts, or all, and a goal.
func (s scene) remaining(typed []string, wanted goal) ([]string, error) {
	var remaining []string
	var hosts []inventory.Host
	if len(typed) == 0 {
		hosts = s.Hosts
		if wanted != gone {
			remaining = slices.Concat(s.unscaledSets(), s.unrecordedEntries())
		}
	}
	for _, name := range typed {
		switch host, err := findHost(s.Inventory, name); {
		case err == nil:
			hosts = append(hosts, host)
		case !errors.Is(err, errNoSuchHost):
			return nil, err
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

// shortOf says why a host has not reached a goal, or nothing if it has.
func (s scene) shortOf(host inventory.Host, wanted goal) string {
	switch {
	case wanted == inMaintenance && host.Reason == reason.InMaintenance && host.Annotated(names.Maintenance):
		return ""
	case host.State == "":
		return "Winch has not seen it yet"
	case goal(host.State) != wanted, host.State == statemachine.Ready && host.Condition() == inventory.Trouble:
		return fmt.Sprintf("%s (%s) %s", host.State, host.Reason, host.Message)
	case host.State != statemachine.Ready:
		return ""
	}
	node := s.nodes[host.Node]
	switch pending := pendingChanges(s.Inventory, host); {
	case len(pending) > 0:
		return "pending: " + pending[0].What
	case host.Object.GetDeletionTimestamp() != nil, s.unlisted(host):
		return "pending: removal"
	case !record.NodeReady(node):
		return "its Node is missing or not Ready"
	case record.SwitchedOn(node, names.RebootRequired):
		return "pending: requested reboot"
	default:
		return ""
	}
}

func (s scene) unlisted(host inventory.Host) bool {
	if host.Kind != inventory.BYOH || s.list == nil {
		return false
	}
	_, listed := s.list.Data[host.Name]
	return !listed
}

func (s scene) unrecordedEntries() []string {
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

func (s scene) unscaledSets() []string {
	owned := map[string]int{}
	for _, host := range s.Hosts {
		if owner := metav1.GetControllerOfNoCopy(host.Object); owner != nil {
			owned[owner.Name]++
		}
	}
	var unscaled []string
	for _, set := range s.sets {
		if want := int(ptr.Deref(set.Spec.Replicas, 1)); inventory.ManagedSet(&set) && owned[set.Name] != want {
			unscaled = append(unscaled, fmt.Sprintf("MachineSet %s: has %d of %s", set.Name, owned[set.Name], count(want, "Machine")))
		}
	}
	return unscaled
}
