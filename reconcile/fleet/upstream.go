package fleet

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/record"
)

// revokeUpstreamToken deletes the token that upstream gave to all its hosts, once Winch has adopted every Windows
// node. Until then a host needs it to bring its services up after a boot.
func (c *controller) revokeUpstreamToken(ctx context.Context, target *Target) error {
	var token corev1.Secret
	err := c.client.Get(ctx, client.ObjectKey{Namespace: c.options.Namespace, Name: names.UpstreamDaemon}, &token)
	if err != nil || target.Hold != (Refusal{}) {
		return client.IgnoreNotFound(err)
	}
	var nodes corev1.NodeList
	if err := c.client.List(ctx, &nodes); err != nil {
		return err
	}
	for i := range nodes.Items {
		if node := &nodes.Items[i]; record.WindowsNode(node) && !c.adopted(node.Name) {
			return nil
		}
	}
	if err := c.client.Delete(ctx, &token); err != nil {
		return client.IgnoreNotFound(err)
	}
	log.FromContext(ctx).Info("Deleted upstream's shared token", "secret", token.Name)
	return nil
}

func (f *Fleet) adopted(node string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.anyHost(func(h Host) bool { return h.Node == node && h.Applied.Spec != "" })
}
