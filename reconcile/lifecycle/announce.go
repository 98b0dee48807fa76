package lifecycle

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/statemachine"
)

var joinDuration = promauto.With(metrics.Registry).NewHistogram(prometheus.HistogramOpts{
	Name:    "winch_join_duration_seconds",
	Help:    "Time from a host's first state to its first Ready.",
	Buckets: prometheus.ExponentialBuckets(5, 2, 11),
})

// announce tells of what was just stored: a transition, or a reason that has lasted too long.
func (h *host) announce(ctx context.Context, before record.Record, event statemachine.Event) {
	now, shown := h.record, &h.session.shown
	logger := log.FromContext(ctx).WithValues("reason", now.Reason, "detail", now.Message)
	switch {
	case now.State != before.State:
		logger.Info("State changed", "from", before.State, "to", now.State)
		h.events.Eventf(h.object, nil, corev1.EventTypeNormal, string(now.State), "Enter", "%s: %s", now.Reason, now.Message)
	case now.Reason != before.Reason:
		logger.Info("Reason changed", "state", now.State)
	}
	if event == statemachine.Converged && before.Applied.Spec == "" {
		joinDuration.Observe(time.Since(now.History[0].Since).Seconds())
	}
	patience := shown.why.Patience()
	if !shown.warned && now.Reason == shown.why && patience != reason.Endless && h.due(shown.since.Add(patience)) {
		shown.warned = true
		h.events.Eventf(h.object, nil, corev1.EventTypeWarning, string(now.Reason), "Wait", "%s", now.Message)
	}
}
