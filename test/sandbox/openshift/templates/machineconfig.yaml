{{- $rendered := "rendered-worker-7c1e5b0d94a3f8626e0b1d47a9c35f82" -}}
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata: {name: {{ $rendered }}}
spec:
  osImageURL: registry.sandbox.test/rhcos:9
  config:
    ignition: {version: 3.5.0}
    passwd:
      users: [{name: core}]
    storage:
      files:
      - path: /etc/kubernetes/kubelet-ca.crt
        mode: 420
        overwrite: true
        contents: {compression: "", source: "data:text/plain;charset=utf-8;base64,{{ base64 .CA }}"}
{{- if eq .Platform "AWS" }}
      - path: /etc/kubernetes/credential-providers/ecr-credential-provider.yaml
        mode: 420
        overwrite: true
        contents: {source: {{ include "ecr-credential-provider.yaml" . | dataURL | json }}}
{{- else if eq .Platform "Azure" }}
      - path: /etc/kubernetes/cloud.conf
        mode: 420
        overwrite: true
        contents: {source: {{ include "azure-cloud.json" . | dataURL | json }}}
{{- end }}
    systemd:
      units:
      - name: crio.service
        dropins: [{name: 10-mco-default-env.conf, contents: ""}]
      - name: kubelet.service
        enabled: true
        contents: {{ include "kubelet.service" . | json }}
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfigPool
metadata: {name: worker}
spec:
  configuration: {name: {{ $rendered }}}
  machineConfigSelector:
    matchLabels: {machineconfiguration.openshift.io/role: worker}
  nodeSelector:
    matchLabels: {node-role.kubernetes.io/worker: ""}
status:
  configuration: {name: {{ $rendered }}}
---
apiVersion: machineconfiguration.openshift.io/v1
kind: ControllerConfig
metadata: {name: machine-config-controller}
spec:
  additionalTrustBundle: null
  baseOSContainerImage: registry.sandbox.test/rhcos:9
  cloudProviderCAData: null
  cloudProviderConfig: ""
  clusterDNSIP: 172.30.0.10
  dns: null
  images: {}
  infra: null
  ipFamilies: IPv4
  kubeAPIServerServingCAData: {{ base64 .CA }}
  network: null
  networkType: OVNKubernetes
  proxy: null
  releaseImage: registry.sandbox.test/release:4.21
  rootCAData: {{ base64 .CA }}
