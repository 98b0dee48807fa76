package render

import "github.com/winch-operator/winch/internal/spec/payload"

// Directories on the host. They are upstream's, so that an adopted node keeps its identity and its logs.
const (
	kubeDir        = `C:\k`
	cniDir         = kubeDir + `\cni`
	cniConfigDir   = cniDir + `\config`
	containerdDir  = kubeDir + `\containerd`
	registriesDir  = containerdDir + `\registries`
	tlsDir         = kubeDir + `\tls`
	logDir         = `C:\var\log`
	kubeletCertDir = `C:\var\lib\kubelet\pki`
	leasesDir      = `C:\var\lib\cni`
)

// Files that Winch writes.
const (
	kubeletConfigPath       = kubeDir + `\kubelet.conf`
	kubeletCAPath           = kubeDir + `\kubelet-ca.crt`
	bootstrapKubeconfigPath = kubeDir + `\bootstrap-kubeconfig`
	bootstrapCAPath         = kubeDir + `\bootstrap-ca.crt`
	cloudConfigPath         = kubeDir + `\cloud.conf`
	credentialProvidersPath = kubeDir + `\credential-provider-config.yaml`
	kubeProxyConfigPath     = kubeDir + `\kube-proxy.conf`
	trustBundlePath         = kubeDir + `\ca-bundle.crt`
	azureKubeconfigPath     = kubeDir + `\cloud-node-manager-kubeconfig`
	containerdConfigPath    = containerdDir + `\containerd_conf.toml`
	cniConfigPath           = cniConfigDir + `\cni.conf`
	exporterConfigPath      = tlsDir + `\windows-exporter-webconfig.yaml`
	exporterCertificatePath = tlsDir + `\certs\tls.crt`
	exporterKeyPath         = tlsDir + `\certs\tls.key`
)

// Files that the kubelet writes.
const (
	kubeconfigPath        = kubeDir + `\kubeconfig`
	clientCertificatePath = kubeletCertDir + `\kubelet-client-current.pem`
)

func programPath(program payload.Program) string {
	dir := kubeDir
	switch program {
	case payload.Containerd, payload.Shim:
		dir = containerdDir
	case payload.WinOverlay, payload.WinBridge, payload.HostLocal:
		dir = cniDir
	}
	return dir + `\` + string(program)
}
