package takeover

import (
	"context"
	"encoding/json"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/kube/controllers"
	"github.com/winch-operator/winch/internal/kube/upstream"
	"github.com/winch-operator/winch/internal/rules/guard"
)

// setupLinuxNodes removes Winch's annotations from Nodes that are not Windows, where old releases of upstream left
// them. It is the only code that writes such a Node. The one Deployment in the cache is upstream's.
func setupLinuxNodes(mgr ctrl.Manager, namespace string) error {
	untidy := predicate.NewPredicateFuncs(func(node client.Object) bool { return len(leftovers(node.(*corev1.Node))) > 0 })
	return controllers.Singleton(mgr, "linuxnodes", &appsv1.Deployment{}).
		Watches(&corev1.Node{}, controllers.Enqueue, builder.WithPredicates(untidy)).
		Complete(controllers.Quiet(func(ctx context.Context) (time.Duration, error) { return 0, clean(ctx, mgr.GetClient(), namespace) }))
}

func clean(ctx context.Context, c client.Client, namespace string) error {
	if _, installed, err := upstream.Find(ctx, c, namespace); err != nil || installed {
		return err
	}
	var nodes corev1.NodeList
	if err := c.List(ctx, &nodes, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	for i := range nodes.Items {
		node := &nodes.Items[i]
		keys := leftovers(node)
		if len(keys) == 0 {
			continue
		}
		if err := remove(ctx, c, node, keys); err != nil {
			return err
		}
		log.FromContext(ctx).Info("Removed leftover annotations from a Node that is not Windows", "node", node.Name, "annotations", keys)
	}
	return nil
}

// remove names each annotation in its patch. The cache holds only Winch's own, so a patch made by comparing would
// see the map emptied, and delete everyone's.
func remove(ctx context.Context, c client.Client, node *corev1.Node, keys []string) error {
	var patch struct {
		Metadata struct {
			ResourceVersion string             `json:"resourceVersion"`
			Annotations     map[string]*string `json:"annotations"`
		} `json:"metadata"`
	}
	patch.Metadata.ResourceVersion, patch.Metadata.Annotations = node.ResourceVersion, map[string]*string{}
	for _, key := range keys {
		patch.Metadata.Annotations[key] = nil
	}
	text, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	return c.Patch(ctx, node.DeepCopy(), client.RawPatch(types.MergePatchType, text))
}

func leftovers(node *corev1.Node) []string {
	// A Windows Node that has lost its label must not lose its pinned host key too.
	if record.WindowsNode(node) || node.Status.NodeInfo.OperatingSystem == string(corev1.Windows) {
		return nil
	}
	return guard.OwnAnnotations(node)
}
