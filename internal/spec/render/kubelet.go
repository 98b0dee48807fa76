package render

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	logsv1 "k8s.io/component-base/logs/api/v1"
	kubeletv1beta1 "k8s.io/kubelet/config/v1beta1"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/spec/payload"
)

const (
	kubeletService = "kubelet"
	// dnsOffset is where OpenShift puts the cluster's DNS in the service network.
	dnsOffset = 10
)

func (b *builder) addKubelet() {
	config := b.file(kubeletConfigPath, b.kubeletConfig())
	service := hostspec.Service{
		Name: kubeletService,
		Command: []string{
			b.program(payload.Kubelet),
			"--config=" + config,
			"--bootstrap-kubeconfig=" + bootstrapKubeconfigPath,
			"--kubeconfig=" + kubeconfigPath,
			"--cert-dir=" + kubeletCertDir,
			"--node-labels=" + names.NodeOSIDLabel + "=" + names.Windows,
			"--node-ip=" + hostspec.NodeIP,
			"--windows-service",
			"--windows-priorityclass=ABOVE_NORMAL_PRIORITY_CLASS",
			b.verbosityFlag(),
		},
		DependsOn:   []string{containerdService},
		Environment: b.proxyEnvironment(),
		Reads:       []string{config},
		Critical:    true,
	}
	// Even where the kubelet would find the same name: a setup step may rename a host that has joined.
	service.Command = append(service.Command, "--hostname-override="+hostspec.NodeName)
	b.addCloudProvider(&service)
	b.addCredentialProvider(&service)
	b.loggedService(service)

	b.core.Kubeconfig, b.core.ClientCertificate = kubeconfigPath, clientCertificatePath
	b.core.Needs.APIServer = b.cluster.APIServer
	b.core.Ports = append(b.core.Ports, hostspec.Port{Rule: names.KubeletPortRule, Number: names.KubeletPort})
}

func (b *builder) kubeletConfig() []byte {
	dns := b.cluster.ServiceCIDR.Addr()
	for range dnsOffset {
		dns = dns.Next()
	}
	return sparseJSON(&kubeletv1beta1.KubeletConfiguration{
		TypeMeta:           metav1.TypeMeta{APIVersion: kubeletv1beta1.SchemeGroupVersion.String(), Kind: "KubeletConfiguration"},
		RotateCertificates: true,
		ServerTLSBootstrap: true,
		TLSMinVersion:      b.cluster.TLS.VersionName(),
		TLSCipherSuites:    b.cluster.TLS.SuiteNames(),
		Authentication: kubeletv1beta1.KubeletAuthentication{
			X509:      kubeletv1beta1.KubeletX509Authentication{ClientCAFile: kubeletCAPath},
			Anonymous: kubeletv1beta1.KubeletAnonymousAuthentication{Enabled: new(false)},
		},
		RegisterNode: new(true),
		RegisterWithTaints: []corev1.Taint{
			{Key: "os", Value: names.Windows, Effect: corev1.TaintEffectNoSchedule},
			{Key: names.StartupTaint, Effect: corev1.TaintEffectNoSchedule},
		},
		ClusterDomain: "cluster.local",
		ClusterDNS:    []string{dns.String()},

		// The defaults of these three ask for things that only Linux has.
		CgroupsPerQOS:          new(false),
		EnforceNodeAllocatable: []string{"none"},
		ResolverConfig:         new(""),

		ContainerRuntimeEndpoint: "npipe://./pipe/containerd-containerd",
		RuntimeRequestTimeout:    metav1.Duration{Duration: 10 * time.Minute},
		SerializeImagePulls:      new(false),
		MaxPods:                  250,
		KubeAPIQPS:               new(int32(50)),
		KubeAPIBurst:             100,
		EvictionHard:             map[string]string{"memory.available": "500Mi", "nodefs.available": "10%", "imagefs.available": "15%"},
		SystemReserved:           map[string]string{"cpu": "500m", "memory": "2Gi", "ephemeral-storage": "1Gi"},
		FeatureGates:             map[string]bool{"NodeLogQuery": true, "RotateKubeletServerCertificate": true},

		EnableSystemLogHandler: new(true),
		EnableSystemLogQuery:   new(true),
		ContainerLogMaxSize:    "50Mi",
		Logging: logsv1.LoggingConfiguration{
			FlushFrequency: logsv1.TimeOrMetaDuration{Duration: metav1.Duration{Duration: 5 * time.Second}, SerializeAsString: true},
		},
	})
}
