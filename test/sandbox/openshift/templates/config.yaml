apiVersion: config.openshift.io/v1
kind: Infrastructure
metadata: {name: cluster}
spec:
  platformSpec: {type: {{ .Platform }}}
status:
  infrastructureName: {{ infrastructure }}
  apiServerURL: {{ .APIServer }}
  apiServerInternalURI: {{ .APIServer }}
  controlPlaneTopology: HighlyAvailable
  infrastructureTopology: HighlyAvailable
  platform: {{ .Platform }}
  platformStatus:
    type: {{ .Platform }}
{{- if eq .Platform "AWS" }}
    aws: {region: {{ json .Region }}}
{{- else if eq .Platform "Azure" }}
    azure: {cloudName: AzurePublicCloud, resourceGroupName: {{ infrastructure }}-rg, networkResourceGroupName: {{ infrastructure }}-rg}
{{- else if eq .Platform "GCP" }}
    gcp: {projectID: {{ project }}, region: {{ json .Region }}}
{{- end }}
---
{{- $services := json (split .ServiceCIDR ",") }}
apiVersion: config.openshift.io/v1
kind: Network
metadata: {name: cluster}
spec:
  networkType: OVNKubernetes
  clusterNetwork: [{cidr: 10.128.0.0/14, hostPrefix: 23}]
  serviceNetwork: {{ $services }}
status:
  networkType: OVNKubernetes
  clusterNetwork: [{cidr: 10.128.0.0/14, hostPrefix: 23}]
  serviceNetwork: {{ $services }}
---
apiVersion: operator.openshift.io/v1
kind: Network
metadata: {name: cluster}
spec:
  managementState: Managed
  clusterNetwork: [{cidr: 10.128.0.0/14, hostPrefix: 23}]
  serviceNetwork: {{ $services }}
  defaultNetwork:
    type: OVNKubernetes
    ovnKubernetesConfig:
      hybridOverlayConfig:
        hybridClusterNetwork: [{cidr: {{ podNetwork }}, hostPrefix: 24}]
{{- if eq .Platform "VSphere" }}
        hybridOverlayVXLANPort: 9898
{{- end }}
---
apiVersion: config.openshift.io/v1
kind: Proxy
metadata: {name: cluster}
spec:
  trustedCA: {name: ""}
---
apiVersion: config.openshift.io/v1
kind: APIServer
metadata: {name: cluster}
spec:
  audit: {profile: Default}
---
apiVersion: config.openshift.io/v1
kind: Image
metadata: {name: cluster}
spec: {}
