package render

import (
	"fmt"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/spec/payload"
)

const (
	overlayService   = "hybrid-overlay-node"
	podNetwork       = "OVNKubernetesHybridOverlayNetwork"
	defaultVXLANPort = 4789
)

func (b *builder) addHybridOverlay() {
	log := b.logFile("hybrid-overlay")
	command := []string{
		b.program(payload.HybridOverlay),
		"--node", hostspec.NodeName,
		"--bootstrap-kubeconfig=" + kubeconfigPath,
		"--cert-dir=" + b.directory(cniConfigDir),
		"--cert-duration=24h",
		// It renews its certificate through these two, and not through the kubeconfig.
		"--k8s-apiserver=" + apiServerURL(b.cluster.APIServer),
		"--k8s-cacert", bootstrapCAPath,
		"--windows-service",
		"--logfile", log,
	}
	if port := b.cluster.VXLANPort; port != 0 && port != defaultVXLANPort {
		command = append(command, "--hybrid-overlay-vxlan-port", fmt.Sprint(port))
		b.core.Needs.VXLANPort = port
	}
	if b.options.Debug {
		command = append(command, "--loglevel", "5")
	}
	b.service(hostspec.Service{
		Name:      overlayService,
		Command:   command,
		DependsOn: []string{kubeletService},
		Log:       log,
		Critical:  true,
		After:     hostspec.CertificateGate,
	})
	b.core.PodNetwork = &hostspec.PodNetwork{
		Name:                podNetwork,
		Base:                "Base" + podNetwork,
		VIPEndpoint:         "VIPEndpoint",
		Leases:              leasesDir,
		OverlayCertificates: cniConfigDir,
	}
}
