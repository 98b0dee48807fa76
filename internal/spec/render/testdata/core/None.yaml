contents:
  C:\k\cni\config\cni.conf: |
    {
      "cniVersion": "0.2.0",
      "type": "win-overlay",
      "name": "OVNKubernetesHybridOverlayNetwork",
      "apiVersion": 2,
      "capabilities": {
        "portMappings": true,
        "dns": true
      },
      "ipam": {
        "type": "host-local",
        "subnet": "${POD_SUBNET}"
      },
      "policies": [
        {
          "name": "EndpointPolicy",
          "value": {
            "type": "OutBoundNAT",
            "settings": {
              "exceptionList": [
                "10.96.0.0/12"
              ],
              "destinationPrefix": "",
              "needEncap": false
            }
          }
        },
        {
          "name": "EndpointPolicy",
          "value": {
            "type": "SDNRoute",
            "settings": {
              "exceptionList": [],
              "destinationPrefix": "10.96.0.0/12",
              "needEncap": true
            }
          }
        },
        {
          "name": "EndpointPolicy",
          "value": {
            "type": "ProviderAddress",
            "settings": {
              "providerAddress": "${MANAGEMENT_IP}"
            }
          }
        }
      ]
    }
  C:\k\containerd\containerd_conf.toml: |
    version = 2
    disabled_plugins = ['io.containerd.nri.v1.nri']

    [plugins]
    [plugins.'io.containerd.grpc.v1.cri']
    sandbox_image = 'mcr.microsoft.com/oss/kubernetes/pause:3.9'
    image_pull_progress_timeout = '30m0s'

    [plugins.'io.containerd.grpc.v1.cri'.cni]
    bin_dir = 'C:\k\cni'
    conf_dir = 'C:\k\cni\config'
    ip_pref = 'ipv4'

    [plugins.'io.containerd.grpc.v1.cri'.registry]
    config_path = 'C:\k\containerd\registries'

    [plugins.'io.containerd.grpc.v1.cri'.containerd]
    default_runtime_name = 'runhcs-wcow-process'

    [plugins.'io.containerd.grpc.v1.cri'.containerd.runtimes]
    [plugins.'io.containerd.grpc.v1.cri'.containerd.runtimes.runhcs-wcow-process]
    runtime_type = 'io.containerd.runhcs.v1'
    pod_annotations = []
    container_annotations = []
  C:\k\kube-proxy.conf: |
    {
      "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
      "clientConnection": {
        "kubeconfig": "C:\\k\\kubeconfig"
      },
      "clusterCIDR": "${POD_SUBNET}",
      "featureGates": {
        "WinDSR": true,
        "WinOverlay": true
      },
      "hostnameOverride": "${NODE_NAME}",
      "kind": "KubeProxyConfiguration",
      "mode": "kernelspace",
      "winkernel": {
        "enableDSR": true,
        "networkName": "OVNKubernetesHybridOverlayNetwork",
        "sourceVip": "${SOURCE_VIP}"
      }
    }
  C:\k\kubelet.conf: |
    {
      "apiVersion": "kubelet.config.k8s.io/v1beta1",
      "authentication": {
        "anonymous": {
          "enabled": false
        },
        "x509": {
          "clientCAFile": "C:\\k\\kubelet-ca.crt"
        }
      },
      "cgroupsPerQOS": false,
      "clusterDNS": [
        "10.96.0.10"
      ],
      "clusterDomain": "cluster.local",
      "containerLogMaxSize": "50Mi",
      "containerRuntimeEndpoint": "npipe://./pipe/containerd-containerd",
      "enableSystemLogHandler": true,
      "enableSystemLogQuery": true,
      "enforceNodeAllocatable": [
        "none"
      ],
      "evictionHard": {
        "imagefs.available": "15%",
        "memory.available": "500Mi",
        "nodefs.available": "10%"
      },
      "featureGates": {
        "NodeLogQuery": true,
        "RotateKubeletServerCertificate": true
      },
      "kind": "KubeletConfiguration",
      "kubeAPIBurst": 100,
      "kubeAPIQPS": 50,
      "logging": {
        "flushFrequency": "5s"
      },
      "maxPods": 250,
      "registerNode": true,
      "registerWithTaints": [
        {
          "effect": "NoSchedule",
          "key": "os",
          "value": "Windows"
        },
        {
          "effect": "NoSchedule",
          "key": "startup-taint.cluster-autoscaler.kubernetes.io/winch"
        }
      ],
      "resolvConf": "",
      "rotateCertificates": true,
      "runtimeRequestTimeout": "10m0s",
      "serializeImagePulls": false,
      "serverTLSBootstrap": true,
      "systemReserved": {
        "cpu": "500m",
        "ephemeral-storage": "1Gi",
        "memory": "2Gi"
      }
    }
  C:\k\tls\windows-exporter-webconfig.yaml: |
    tls_server_config:
      cert_file: C:\k\tls\certs\tls.crt
      key_file: C:\k\tls\certs\tls.key
core:
  clientCertificate: C:\var\lib\kubelet\pki\kubelet-client-current.pem
  containers: true
  defenderExclusions:
  - C:\k\containerd\containerd.exe
  directories:
  - C:\var\log\containerd
  - C:\k\containerd\registries
  - C:\var\log\kubelet
  - C:\var\log\hybrid-overlay
  - C:\k\cni\config
  - C:\var\log\kube-proxy
  - C:\var\log\windows_exporter
  - C:\var\log\csi-proxy
  files:
  - path: C:\k\containerd\containerd_conf.toml
  - path: C:\k\kubelet.conf
  - path: C:\k\cni\config\cni.conf
    template: true
  - path: C:\k\kube-proxy.conf
    template: true
  - path: C:\k\tls\windows-exporter-webconfig.yaml
  - blob:
      sha256: 9e962ea8c5ce6f697e8d70e2d2c9985abdd393e6d304b28c2ebb8c7769636c92
      size: 27
    path: C:\k\containerd\containerd.exe
  - blob:
      sha256: c4a24e1b06e1e857dc79834f1bd417d99720cf5440f429fecf6de8f0310a4380
      size: 42
    path: C:\k\containerd\containerd-shim-runhcs-v1.exe
  - blob:
      sha256: 7d26bc086c762869b4e8fe82e799f6bcdda5ef74429cbd9004ed4f8e3bce179e
      size: 18
    path: C:\k\kubelet.exe
  - blob:
      sha256: 88b2af6fec03243a4dc48c4e574a8839ac77f58b5782a9c140b78f101323a6f8
      size: 31
    path: C:\k\kube-log-runner.exe
  - blob:
      sha256: 19207532487c0d22d310b329d822b6232d405f5bb46550386805fb708c052bed
      size: 25
    path: C:\k\hybrid-overlay-node.exe
  - blob:
      sha256: 08c3e428432c178870ded773b8deb7bb5b06656bd52d9fb9a17cf111f2dfd27d
      size: 21
    path: C:\k\cni\win-overlay.exe
  - blob:
      sha256: b265acc18539bcb7cd9ceb7694912647955a1d5243f9629a393fecd7c8013a2c
      size: 20
    path: C:\k\cni\win-bridge.exe
  - blob:
      sha256: 8b488840b53400499ed306150eb1d7e4dbd06e8c20b250b1b3dfdc9601026916
      size: 20
    path: C:\k\cni\host-local.exe
  - blob:
      sha256: 8027109a18462925dd1f04f67627adffa28cbfe1804a0d3e7240586cfc744c71
      size: 26
    path: C:\k\kube-proxy.exe
  - blob:
      sha256: fa485ea9cc7fe8c0a06e8557b6b3fac29b92d5e829b20bbc5d9eaf3f95125d18
      size: 39
    path: C:\k\windows_exporter.exe
  - blob:
      sha256: d18c35fd527ae51cbd021881d6ab2e726f996b0dec6e56523f254b285a531779
      size: 25
    path: C:\k\csi-proxy.exe
  kubeconfig: C:\k\kubeconfig
  logs:
  - maxBytes: 104857600
    path: C:\var\log\containerd\containerd.log
  - maxBytes: 104857600
    path: C:\var\log\windows_exporter\windows_exporter.log
  needs:
    apiServer: api-int.example:6443
  nodeName: ComputerName
  podNetwork:
    base: BaseOVNKubernetesHybridOverlayNetwork
    leases: C:\var\lib\cni
    name: OVNKubernetesHybridOverlayNetwork
    overlayCertificates: C:\k\cni\config
    vipEndpoint: VIPEndpoint
  ports:
  - number: 10250
    rule: ContainerLogsPort
  - number: 9182
    rule: WindowsExporter
  services:
  - command:
    - C:\k\containerd\containerd.exe
    - --config
    - C:\k\containerd\containerd_conf.toml
    - --log-file
    - C:\var\log\containerd\containerd.log
    - --log-level
    - info
    - --run-service
    critical: true
    helpers:
    - C:\k\containerd\containerd-shim-runhcs-v1.exe
    log: C:\var\log\containerd\containerd.log
    name: containerd
    reads:
    - C:\k\containerd\containerd.exe
    - C:\k\containerd\containerd_conf.toml
    - C:\k\containerd\containerd-shim-runhcs-v1.exe
  - command:
    - C:\k\kube-log-runner.exe
    - -log-file=C:\var\log\kubelet\kubelet.log
    - -log-file-size=104857600
    - -log-file-age=168h0m0s
    - -flush-interval=5s
    - C:\k\kubelet.exe
    - --config=C:\k\kubelet.conf
    - --bootstrap-kubeconfig=C:\k\bootstrap-kubeconfig
    - --kubeconfig=C:\k\kubeconfig
    - --cert-dir=C:\var\lib\kubelet\pki
    - --node-labels=node.openshift.io/os_id=Windows
    - --node-ip=${NODE_IP}
    - --windows-service
    - --windows-priorityclass=ABOVE_NORMAL_PRIORITY_CLASS
    - --v=2
    - --hostname-override=${NODE_NAME}
    critical: true
    dependsOn:
    - containerd
    helpers:
    - C:\k\kubelet.exe
    log: C:\var\log\kubelet\kubelet.log
    name: kubelet
    reads:
    - C:\k\kube-log-runner.exe
    - C:\k\kubelet.conf
    - C:\k\kubelet.exe
  - after: Certificate
    command:
    - C:\k\hybrid-overlay-node.exe
    - --node
    - ${NODE_NAME}
    - --bootstrap-kubeconfig=C:\k\kubeconfig
    - --cert-dir=C:\k\cni\config
    - --cert-duration=24h
    - --k8s-apiserver=https://api-int.example:6443
    - --k8s-cacert
    - C:\k\bootstrap-ca.crt
    - --windows-service
    - --logfile
    - C:\var\log\hybrid-overlay\hybrid-overlay.log
    critical: true
    dependsOn:
    - kubelet
    log: C:\var\log\hybrid-overlay\hybrid-overlay.log
    name: hybrid-overlay-node
    reads:
    - C:\k\hybrid-overlay-node.exe
  - after: PodNetwork
    command:
    - C:\k\kube-log-runner.exe
    - -log-file=C:\var\log\kube-proxy\kube-proxy.log
    - -log-file-size=104857600
    - -log-file-age=168h0m0s
    - -flush-interval=5s
    - C:\k\kube-proxy.exe
    - --config
    - C:\k\kube-proxy.conf
    - --windows-service
    critical: true
    dependsOn:
    - hybrid-overlay-node
    helpers:
    - C:\k\kube-proxy.exe
    log: C:\var\log\kube-proxy\kube-proxy.log
    name: kube-proxy
    reads:
    - C:\k\kube-log-runner.exe
    - C:\k\kube-proxy.conf
    - C:\k\kube-proxy.exe
  - command:
    - C:\k\windows_exporter.exe
    - --collectors.enabled
    - cpu,logical_disk,net,os,service,system,container,memory,cpu_info
    - --web.config.file
    - C:\k\tls\windows-exporter-webconfig.yaml
    - --log.level
    - info
    - --log.file
    - C:\var\log\windows_exporter\windows_exporter.log
    log: C:\var\log\windows_exporter\windows_exporter.log
    name: windows_exporter
    needs:
    - C:\k\tls\certs\tls.crt
    - C:\k\tls\certs\tls.key
    reads:
    - C:\k\windows_exporter.exe
    - C:\k\tls\windows-exporter-webconfig.yaml
  - command:
    - C:\k\csi-proxy.exe
    - -log_file=C:\var\log\csi-proxy\csi-proxy.log
    - -logtostderr=false
    - -log_file_max_size=100
    - -windows-service
    - --v=2
    critical: true
    log: C:\var\log\csi-proxy\csi-proxy.log
    name: csi-proxy
    reads:
    - C:\k\csi-proxy.exe
