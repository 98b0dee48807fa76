package render

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubeproxyv1alpha1 "k8s.io/kube-proxy/config/v1alpha1"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/spec/payload"
)

// windowsGatesUntil is the last Kubernetes release sure to know WinDSR and WinOverlay, which are always on since 1.34.
// kube-proxy does not start with a gate that it does not know.
const windowsGatesUntil = 36

func (b *builder) addKubeProxy() {
	config := b.template(kubeProxyConfigPath, b.kubeProxyConfig())
	b.loggedService(hostspec.Service{
		Name:      "kube-proxy",
		Command:   []string{b.program(payload.KubeProxy), "--config", config, "--windows-service"},
		DependsOn: []string{overlayService},
		Reads:     []string{config},
		Critical:  true,
		After:     hostspec.PodNetworkGate,
	})
}

// kubeProxyConfig is JSON, in which a node name such as 1234 stays a string when it takes its placeholder's place.
func (b *builder) kubeProxyConfig() []byte {
	config := kubeproxyv1alpha1.KubeProxyConfiguration{
		TypeMeta:         metav1.TypeMeta{APIVersion: kubeproxyv1alpha1.SchemeGroupVersion.String(), Kind: "KubeProxyConfiguration"},
		Mode:             "kernelspace",
		HostnameOverride: hostspec.NodeName,
		ClusterCIDR:      hostspec.PodSubnet,
		Winkernel:        kubeproxyv1alpha1.KubeProxyWinkernelConfiguration{NetworkName: podNetwork, SourceVip: hostspec.SourceVIP, EnableDSR: true},
	}
	config.ClientConnection.Kubeconfig = kubeconfigPath
	if b.minor <= windowsGatesUntil {
		config.FeatureGates = map[string]bool{"WinDSR": true, "WinOverlay": true}
	}
	if b.options.Debug {
		config.Logging.Verbosity = 4
	}
	return sparseJSON(&config)
}
