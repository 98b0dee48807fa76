package webhooks

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/winch-operator/winch/internal/rules/finding"
	"github.com/winch-operator/winch/internal/rules/guard"
)

func (validator) node(_ context.Context, c change[corev1.Node]) finding.List {
	return guard.Node(c.stored, c.object)
}
