package webhooks

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/winch-operator/winch/internal/rules/finding"
)

var verdicts = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
	Name: "winch_admission_verdicts_total",
	Help: `Findings of the webhooks. A request without any counts once, as rule "none" with verdict "allow".`,
}, []string{"webhook", "rule", "verdict"})

func count(webhook string, findings finding.List) {
	if len(findings) == 0 {
		verdicts.WithLabelValues(webhook, "none", "allow").Inc()
	}
	for _, f := range findings {
		verdicts.WithLabelValues(webhook, f.Rule, string(f.Verdict)).Inc()
	}
}
