{{- $namespace := "openshift-windows-machine-config-operator" -}}
apiVersion: v1
kind: Namespace
metadata: {name: {{ $namespace }}}
{{- range list "windows-machine-config-operator" "windows-instance-config-daemon" }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: {{ . }}, namespace: {{ $namespace }}}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: windows-machine-config-operator, namespace: {{ $namespace }}}
spec:
  replicas: 1
  selector:
    matchLabels: {name: windows-machine-config-operator}
  template:
    metadata:
      labels: {name: windows-machine-config-operator}
    spec:
      serviceAccountName: windows-machine-config-operator
      containers:
      - {name: manager, image: "registry.sandbox.test/windows-machine-config-operator:{{ .Version }}"}
---
apiVersion: v1
kind: Secret
metadata:
  name: windows-instance-config-daemon
  namespace: {{ $namespace }}
  annotations: {kubernetes.io/service-account.name: windows-instance-config-daemon}
type: kubernetes.io/service-account-token
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: windows-instance-config-daemon}
rules:
- {apiGroups: [""], resources: [configmaps], verbs: [get, list]}
- {apiGroups: [""], resources: [nodes], verbs: [get, list, patch, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: windows-instance-config-daemon}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: windows-instance-config-daemon}
subjects:
- {kind: ServiceAccount, name: windows-instance-config-daemon, namespace: {{ $namespace }}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: windows-services-{{ .Version }}, namespace: {{ $namespace }}}
immutable: true
data:
  files: "[]"
  services: '[{"name":"containerd"},{"name":"kubelet"},{"name":"hybrid-overlay-node"},{"name":"kube-proxy"}]'
---
apiVersion: v1
kind: Secret
metadata: {name: windows-user-data, namespace: openshift-machine-api}
stringData:
  userData: |
    {{ if ne .Platform "GCP" }}<powershell>{{ end }}Start-Service sshd
    '{{ .Key }}' | Out-File -Encoding ascii $env:ProgramData\ssh\administrators_authorized_keys
{{- if ne .Platform "GCP" }}
    </powershell>
    <persist>true</persist>
{{- end }}
