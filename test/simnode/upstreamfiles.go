package simnode

// The settings of upstream's configuration files that the simulated programs look at.
const (
	upstreamWebConfig = `tls_server_config:
  cert_file: C:\k\tls\certs\tls.crt
  key_file: C:\k\tls\certs\tls.key
`
	upstreamContainerdConfig = `version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "mcr.microsoft.com/oss/kubernetes/pause:3.9"
cni = { bin_dir = 'C:\k\cni', conf_dir = 'C:\k\cni\config' }
`
	// The value is the cluster's DNS address.
	upstreamKubeletConfig = `{"kind": "KubeletConfiguration", "apiVersion": "kubelet.config.k8s.io/v1beta1",
"rotateCertificates": true, "serverTLSBootstrap": true, "authentication": {"x509": {"clientCAFile": "C:\\k\\kubelet-ca.crt"}},
"clusterDNS": ["%s"], "cgroupsPerQOS": false, "enforceNodeAllocatable": ["none"], "resolvConf": "", "maxPods": 250,
"containerRuntimeEndpoint": "npipe://./pipe/containerd-containerd",
"registerWithTaints": [{"key": "os", "value": "Windows", "effect": "NoSchedule"}]}
`
	// The values are the pod subnet, the service network and the management address.
	upstreamCNIConfig = `{"cniVersion": "0.2.0", "apiVersion": 2, "name": "` + podNetwork + `", "type": "win-overlay",
"ipam": {"type": "host-local", "subnet": "%[1]s"}, "policies": [
{"name": "EndpointPolicy", "value": {"type": "OutBoundNAT", "settings": {"exceptionList": ["%[2]s"]}}},
{"name": "EndpointPolicy", "value": {"type": "SDNRoute", "settings": {"destinationPrefix": "%[2]s", "needEncap": true}}},
{"name": "EndpointPolicy", "value": {"type": "ProviderAddress", "settings": {"providerAddress": "%[3]s"}}}]}
`
	// The values are the node's name, the pod subnet and the source VIP.
	upstreamKubeProxyConfig = `kind: KubeProxyConfiguration
apiVersion: kubeproxy.config.k8s.io/v1alpha1
mode: kernelspace
clientConnection:
  kubeconfig: C:\k\kubeconfig
hostnameOverride: %s
clusterCIDR: %s
winkernel:
  networkName: ` + podNetwork + `
  sourceVip: %s
  enableDSR: true
`
)
