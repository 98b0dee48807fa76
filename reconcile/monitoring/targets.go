package monitoring

import (
	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winch-operator/winch/internal/names"
)

// Files in the pod of OpenShift's Prometheus.
const (
	tokenFile     = "/var/run/secrets/kubernetes.io/serviceaccount/token"
	serviceCAFile = "/etc/prometheus/configmaps/serving-certs-ca-bundle/service-ca.crt"
)

// exporterTargets finds the exporters through the kubelets' Service, which already lists every node.
// They are sent no token: they check none, and any Windows administrator could take it.
func exporterTargets(namespace string) monitoringv1.ServiceMonitorSpec {
	scrape := endpoint("https-metrics", names.ExporterService, namespace)
	scrape.HonorLabels = true
	scrape.RelabelConfigs = []monitoringv1.RelabelConfig{
		{Action: "keep", SourceLabels: from("__meta_kubernetes_node_label_kubernetes_io_os"), Regex: "windows"},
		// The console looks a node's series up by its name.
		{Action: "replace", SourceLabels: from("__meta_kubernetes_node_name"), TargetLabel: "instance"},
		{Action: "replace", SourceLabels: from("__address__"), Regex: `(.+):\d+`, Replacement: new("${1}:9182"), TargetLabel: "__address__"},
		{Action: "replace", Replacement: new(names.ExporterService), TargetLabel: "job"},
	}
	return monitoringv1.ServiceMonitorSpec{
		NamespaceSelector:    monitoringv1.NamespaceSelector{MatchNames: []string{metav1.NamespaceSystem}},
		Selector:             metav1.LabelSelector{MatchLabels: map[string]string{"k8s-app": "kubelet"}},
		AttachMetadata:       &monitoringv1.AttachMetadata{Node: new(true)},
		ServiceDiscoveryRole: new(monitoringv1.EndpointSliceRole),
		Endpoints:            []monitoringv1.Endpoint{scrape},
	}
}

func operatorTargets(namespace string) monitoringv1.ServiceMonitorSpec {
	scrape := endpoint("metrics", names.MetricsService, namespace)
	scrape.BearerTokenFile = tokenFile //nolint:staticcheck // Its successor needs a token that never expires, in a Secret.
	return monitoringv1.ServiceMonitorSpec{
		Selector:             metav1.LabelSelector{MatchLabels: map[string]string{"name": names.MetricsService}},
		ServiceDiscoveryRole: new(monitoringv1.EndpointSliceRole),
		Endpoints:            []monitoringv1.Endpoint{scrape},
	}
}

// endpoint scrapes a port that serves the certificate which the service CA issued for a Service.
func endpoint(port, service, namespace string) monitoringv1.Endpoint {
	scrape := monitoringv1.Endpoint{Port: port, Path: "/metrics", Scheme: new(monitoringv1.Scheme("https")), Interval: "30s"}
	scrape.TLSConfig = &monitoringv1.TLSConfig{
		TLSFilesConfig: monitoringv1.TLSFilesConfig{CAFile: serviceCAFile},
		SafeTLSConfig:  monitoringv1.SafeTLSConfig{ServerName: new(service + "." + namespace + ".svc")},
	}
	return scrape
}

func from(label monitoringv1.LabelName) []monitoringv1.LabelName {
	return []monitoringv1.LabelName{label}
}
