package names

// MonitoringLabel, set to "true" on the operator's namespace, has OpenShift's Prometheus look there.
const MonitoringLabel = "openshift.io/cluster-monitoring"

// The Services of manifests/monitoring.yaml. Each gives its name to a ServiceMonitor and to a Prometheus job.
const (
	ExporterService = "windows-exporter"
	MetricsService  = "winch-metrics"
)
