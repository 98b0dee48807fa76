package render

import (
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	kubeletv1 "k8s.io/kubelet/config/v1"
	"sigs.k8s.io/yaml"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/spec/payload"
)

// cloudConfigUntil is the last Kubernetes release whose kubelet knows --cloud-config.
const cloudConfigUntil = 33

const azureNodeManagerService = "cloud-node-manager"

func (b *builder) addCloudProvider(kubelet *hostspec.Service) {
	cloud := b.cluster.Cloud
	if cloud.Provider != "" {
		kubelet.Command = append(kubelet.Command, "--cloud-provider="+cloud.Provider)
	}
	if len(cloud.Config) == 0 {
		return
	}
	config := b.file(cloudConfigPath, cloud.Config)
	if b.minor <= cloudConfigUntil {
		kubelet.Command = append(kubelet.Command, "--cloud-config="+config)
		kubelet.Reads = append(kubelet.Reads, config)
	}
}

// addCredentialProvider keeps ECR's provider alone: the kubelet does not start if it lacks the program of one.
func (b *builder) addCredentialProvider(kubelet *hostspec.Service) {
	if b.cluster.Platform != configv1.AWSPlatformType {
		return
	}
	const program = payload.ECRCredentialProvider
	config := b.cluster.Cloud.CredentialProviders
	for _, provider := range config.Providers {
		if provider.Name = strings.TrimSuffix(provider.Name, ".exe") + ".exe"; provider.Name != string(program) {
			continue
		}
		config.Providers = []kubeletv1.CredentialProvider{provider}
		b.program(program)
		path := b.file(credentialProvidersPath, must(yaml.Marshal(config)))
		kubelet.Command = append(kubelet.Command, "--image-credential-provider-bin-dir="+kubeDir, "--image-credential-provider-config="+path)
		kubelet.Reads = append(kubelet.Reads, path)
		return
	}
}

// addAzureNodeManager adds the service that gives the Node its provider ID and lifts the cloud's taint.
func (b *builder) addAzureNodeManager() {
	b.service(hostspec.Service{
		Name: azureNodeManagerService,
		Command: []string{
			b.program(payload.AzureNodeManager),
			"--windows-service",
			"--node-name=" + hostspec.NodeName,
			"--wait-routes=false",
			"--kubeconfig=" + azureKubeconfigPath,
		},
		Reads: []string{azureKubeconfigPath},
		Needs: []string{azureKubeconfigPath},
		After: hostspec.CertificateGate,
	})
}
