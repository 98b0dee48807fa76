package cli

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/names"
)

// requireExisted tells a host that went before the command began from a typing mistake, which would count as gone at
// once. Only the first has left Events behind.
func (c *connection) requireExisted(ctx context.Context, s waitState, hosts *selection) error {
	if hosts.filters() {
		_, err := hosts.find(s.Inventory)
		return err
	}
	absent := slices.DeleteFunc(slices.Clone(hosts.names), func(name string) bool {
		_, err := findHost(s.Inventory, name)
		return !errors.Is(err, errNoSuchHost) || s.trace(name) != ""
	})
	if len(absent) == 0 {
		return nil
	}
	seen := map[string]bool{}
	// Events about Nodes are in the namespace default.
	for _, namespace := range []string{c.namespace, names.MachineAPINamespace, metav1.NamespaceDefault} {
		var events corev1.EventList
		if err := c.List(ctx, &events, client.InNamespace(namespace)); err != nil {
			return fmt.Errorf("%w: %q; looking for its Events: %w", errNoSuchHost, absent[0], err)
		}
		for _, event := range events.Items {
			for _, name := range hostNames(event) {
				seen[canonical(name)] = true
			}
		}
	}
	for _, name := range absent {
		if !seen[canonical(name)] {
			return fmt.Errorf("%w: %q is no host, and no Event shows that it was one; `oc winch status` lists them", errNoSuchHost, name)
		}
	}
	return nil
}

// hostNames gives what a host may have been called, if an Event is about one.
func hostNames(event corev1.Event) []string {
	entry, listed := strings.CutPrefix(event.InvolvedObject.Name, record.ListedPrefix)
	if kind := event.InvolvedObject.Kind; !listed && kind != "Machine" && kind != "Node" {
		return nil
	}
	return append(ipv4Pattern.FindAllString(event.Message, -1), event.InvolvedObject.Name, entry)
}

var ipv4Pattern = regexp.MustCompile(`\b\d+(\.\d+){3}\b`)
