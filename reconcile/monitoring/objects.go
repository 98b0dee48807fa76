package monitoring

import (
	_ "embed"
	"strings"

	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/winch-operator/winch/internal/names"
)

const runbook = "https://github.com/winch-operator/winch/blob/main/docs/monitoring.md"

//go:embed rules.yaml
var rulesFile []byte

// object is something to keep in the cluster: mutate gives live its wanted content.
type object struct {
	kind   string
	live   client.Object
	mutate func()
}

func objects(namespace string) ([]object, error) {
	rules, err := prometheusRule(namespace)
	return []object{
		serviceMonitor(namespace, names.ExporterService, exporterTargets(namespace)),
		serviceMonitor(namespace, names.MetricsService, operatorTargets(namespace)),
		rules,
	}, err
}

func serviceMonitor(namespace, name string, spec monitoringv1.ServiceMonitorSpec) object {
	live := &monitoringv1.ServiceMonitor{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	return object{kind: monitoringv1.ServiceMonitorsKind, live: live, mutate: func() { live.Spec = spec }}
}

func prometheusRule(namespace string) (object, error) {
	var spec monitoringv1.PrometheusRuleSpec
	if err := yaml.UnmarshalStrict(rulesFile, &spec); err != nil {
		return object{}, err
	}
	for _, group := range spec.Groups {
		for _, rule := range group.Rules {
			if rule.Alert != "" {
				// OpenShift routes an alert by this label, which aggregation drops.
				rule.Labels["namespace"] = namespace
				rule.Annotations["runbook_url"] = runbook + "#" + strings.ToLower(rule.Alert)
			}
		}
	}
	live := &monitoringv1.PrometheusRule{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: names.Operator}}
	return object{kind: monitoringv1.PrometheusRuleKind, live: live, mutate: func() {
		metav1.SetMetaDataLabel(&live.ObjectMeta, "prometheus", "k8s")
		metav1.SetMetaDataLabel(&live.ObjectMeta, "role", "alert-rules")
		live.Spec = spec
	}}, nil
}
