package webhooks

import (
	"cmp"
	"context"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kinds "github.com/winch-operator/winch/internal/kube/scheme"
	"github.com/winch-operator/winch/internal/rules/finding"
	"github.com/winch-operator/winch/internal/rules/images"
)

var anyKind = serializer.NewCodecFactory(kinds.New()).UniversalDeserializer()

// images reads past the cache, because mirror sets that belong together are applied moments apart.
func (v validator) images(ctx context.Context, c change[runtime.RawExtension]) finding.List {
	object, err := runtime.Decode(anyKind, cmp.Or(c.object, c.stored).Raw)
	if err != nil {
		return finding.List{finding.Unchecked("object", err)}
	}
	stored, err := images.Read(ctx, v.live)
	if err != nil {
		return finding.List{finding.Unchecked("spec", err)}
	}
	if c.object == nil {
		return images.CheckDeletion(stored, object.(client.Object))
	}
	return images.Check(stored, object.(client.Object))
}
