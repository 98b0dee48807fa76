package webhooks

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winch-operator/winch/internal/rules/finding"
	"github.com/winch-operator/winch/internal/rules/placement"
)

func (v validator) placement(ctx context.Context, c change[metav1.PartialObjectMetadata]) finding.List {
	return append(placement.Check(c.object, v.namespace), v.poolLabel(ctx, c)...)
}
