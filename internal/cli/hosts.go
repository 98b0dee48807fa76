package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"github.com/winch-operator/winch/internal/cli/doctor"
	"github.com/winch-operator/winch/internal/cli/words"
	"github.com/winch-operator/winch/internal/host/inventory"
)

var errNoSuchHost = errors.New("no such host")

// findHost gives the host that a user means. A name outranks a node's name or an address, and those outrank
// whatever else a host calls itself.
func findHost(all inventory.Inventory, typed string) (inventory.Host, error) {
	wanted := canonical(typed)
	for _, spellings := range []func(inventory.Host) []string{
		func(host inventory.Host) []string { return []string{host.Name, host.Object.GetName()} },
		func(host inventory.Host) []string { return []string{host.Node, nodeName(host), host.Address} },
		func(host inventory.Host) []string { return slices.Concat(host.Names, host.Addresses) },
	} {
		found := all.Filter(func(host inventory.Host) bool {
			return wanted != "" && slices.ContainsFunc(spellings(host), func(name string) bool { return canonical(name) == wanted })
		})
		if len(found) == 1 {
			return found[0], nil
		}
		if len(found) > 1 {
			var records []string
			for _, host := range found {
				records = append(records, host.Object.GetName())
			}
			return inventory.Host{}, fmt.Errorf("%q could be any of %s: give one of those", typed, words.Some(records))
		}
	}
	if node := findUnmanaged(all, typed); node != nil {
		return inventory.Host{}, fmt.Errorf("%w: Winch does not manage the Windows Node %s, which is %s; %s",
			errNoSuchHost, node.Name, inventory.NodeStatus(node), doctor.HowToManage)
	}
	return inventory.Host{}, fmt.Errorf("%w: %q is no Windows Machine, node, list entry or address that Winch knows; `oc winch status` lists them",
		errNoSuchHost, typed)
}

// findUnmanaged gives the unmanaged Node with that name or address, or nil.
func findUnmanaged(all inventory.Inventory, typed string) *corev1.Node {
	wanted := canonical(typed)
	for _, node := range all.Unmanaged() {
		if node.Name == wanted || slices.ContainsFunc(node.Status.Addresses, func(a corev1.NodeAddress) bool { return canonical(a.Address) == wanted }) {
			return node
		}
	}
	return nil
}

// canonical drops what does not tell hosts apart, such as the kind that `oc get -o name` puts first.
func canonical(name string) string {
	name = name[strings.LastIndexByte(name, '/')+1:]
	return strings.ToLower(strings.TrimSuffix(strings.TrimSpace(name), "."))
}

// findAll gives each host once, however often it is named, and the error of the first name that is no host's.
func findAll(all inventory.Inventory, typed []string) (hosts []inventory.Host, failure error) {
	for _, name := range typed {
		if host, err := findHost(all, name); err != nil {
			failure = cmp.Or(failure, err)
		} else if !slices.ContainsFunc(hosts, func(other inventory.Host) bool { return other.Object == host.Object }) {
			hosts = append(hosts, host)
		}
	}
	return hosts, failure
}

func (a *app) completeHosts(command *cobra.Command, given []string, prefix string) ([]string, cobra.ShellCompDirective) {
	c, err := a.connect(command.Context())
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	all, err := c.inventory(command.Context())
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	return inventory.Names(all.Filter(func(host inventory.Host) bool {
		return strings.HasPrefix(host.Name, prefix) && !slices.Contains(given, host.Name) && printable(host.Name) == host.Name
	})), cobra.ShellCompDirectiveNoFileComp
}
