package names

// Objects in Winch's namespace that the cluster fills, and whose content goes to hosts.
const (
	ExporterTLSSecret  = Upstream + "-tls"
	TrustedCAConfigMap = "trusted-ca"
	// AzureNodeManager names both the ServiceAccount of Azure's node manager and the Secret with its token.
	AzureNodeManager = "winch-azure-node-manager"
)

// Secrets of the cluster's that Winch reads.
const (
	// BootstrapSecret, in MachineConfigNamespace, lets a kubelet ask for its first certificate.
	BootstrapSecret = "node-bootstrapper-token"
	// PullSecret is in ConfigNamespace.
	PullSecret = "pull-secret"
)

// Ports that a host opens to the cluster, and the firewall rules that open them.
const (
	KubeletPort      = 10250
	KubeletPortRule  = "ContainerLogsPort"
	ExporterPort     = 9182
	ExporterPortRule = "WindowsExporter"
)
