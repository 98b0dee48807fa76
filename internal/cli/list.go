package cli

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/host/instances"
	"github.com/winch-operator/winch/internal/host/inventory"
	"github.com/winch-operator/winch/internal/names"
)

// list gives windows-instances, or nil if it is missing, which removes no host.
func (c *connection) list(ctx context.Context) (*corev1.ConfigMap, error) {
	var list corev1.ConfigMap
	if err := c.Get(ctx, c.own(names.InstanceList), &list); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return &list, nil
}

// listsHost reports whether an entry is the host's, however it is spelt, or is its address.
func listsHost(list *corev1.ConfigMap, host inventory.Host) bool {
	_, exact := list.Data[host.Name]
	return exact || hasEntry(list, host.Name) || hasEntry(list, host.Address)
}

func hasEntry(list *corev1.ConfigMap, name string) bool {
	wanted := instances.Host(name)
	for key := range list.Data {
		if wanted != "" && instances.Host(key) == wanted {
			return true
		}
	}
	return false
}
