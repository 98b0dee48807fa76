package payload

// Program is the file name of one executable in the payload.
type Program string

// The programs that a host may run.
const (
	Kubelet               Program = "kubelet.exe"
	KubeProxy             Program = "kube-proxy.exe"
	LogRunner             Program = "kube-log-runner.exe"
	Containerd            Program = "containerd.exe"
	Shim                  Program = "containerd-shim-runhcs-v1.exe"
	HybridOverlay         Program = "hybrid-overlay-node.exe"
	WinOverlay            Program = "win-overlay.exe"
	WinBridge             Program = "win-bridge.exe"
	HostLocal             Program = "host-local.exe"
	Exporter              Program = "windows_exporter.exe"
	CSIProxy              Program = "csi-proxy.exe"
	AzureNodeManager      Program = "azure-cloud-node-manager.exe"
	ECRCredentialProvider Program = "ecr-credential-provider.exe"
)

const archiveSuffix = ".tar.gz"

// place is where a program lies in the payload directory.
type place struct {
	program Program
	folder  string
	// optional programs serve one platform, and are missed only there.
	optional bool
}

// The largest come first, so that the last to finish loading is a small one.
var layout = []place{
	{program: Kubelet, folder: "kube-node"},
	{program: AzureNodeManager, optional: true},
	{program: HybridOverlay},
	{program: KubeProxy, folder: "kube-node"},
	{program: Containerd, folder: "containerd"},
	{program: Shim, folder: "containerd"},
	{program: ECRCredentialProvider, optional: true},
	{program: Exporter, folder: "windows-exporter"},
	{program: CSIProxy, folder: "csi-proxy"},
	{program: WinOverlay, folder: "cni"},
	{program: WinBridge, folder: "cni"},
	{program: HostLocal, folder: "cni"},
	{program: LogRunner, folder: "kube-node"},
}
