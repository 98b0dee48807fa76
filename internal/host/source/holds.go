package source

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/names"
)

// holds are the administrator's annotations that must not lapse with a lost record.
var holds = []string{names.Maintenance, names.Paused}

// markHolds repeats a record's holds on its Node.
func markHolds(node *corev1.Node, object metav1.Object) {
	var held []string
	for _, hold := range holds {
		if record.SwitchedOn(object, hold) {
			held = append(held, strings.TrimPrefix(hold, names.Prefix))
		}
	}
	if delete(node.Annotations, names.Holds); len(held) > 0 {
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, names.Holds, strings.Join(held, ","))
	}
}

// restoreHolds believes the Node. Its kubelet gains nothing by forging a hold that it could not gain by going down.
func restoreHolds(node *corev1.Node, meta *metav1.ObjectMeta) {
	for name := range strings.SplitSeq(node.Annotations[names.Holds], ",") {
		if hold := names.Prefix + name; slices.Contains(holds, hold) {
			metav1.SetMetaDataAnnotation(meta, hold, "true")
		}
	}
}
