{{- range list "openshift-config" "openshift-config-managed" "openshift-machine-api" "openshift-machine-config-operator" "openshift-monitoring" }}
apiVersion: v1
kind: Namespace
metadata: {name: {{ . }}}
---
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata: {name: node-bootstrapper, namespace: openshift-machine-config-operator}
---
apiVersion: v1
kind: Secret
metadata:
  name: node-bootstrapper-token
  namespace: openshift-machine-config-operator
  annotations: {kubernetes.io/service-account.name: node-bootstrapper}
type: kubernetes.io/service-account-token
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: system-bootstrap-node-bootstrapper}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:node-bootstrapper"}
subjects:
- {kind: ServiceAccount, name: node-bootstrapper, namespace: openshift-machine-config-operator}
---
apiVersion: v1
kind: Secret
metadata: {name: pull-secret, namespace: openshift-config}
type: kubernetes.io/dockerconfigjson
stringData:
  .dockerconfigjson: '{"auths":{"registry.sandbox.test":{"auth":"c2FuZGJveDpwdWxsLXBhc3N3b3Jk"}}}'
---
apiVersion: v1
kind: Secret
metadata: {name: worker-user-data, namespace: openshift-machine-api}
stringData:
  disableTemplating: "true"
  userData: '{"ignition":{"version":"3.5.0","config":{"merge":[{"source":"https://api-int.sandbox.test:22623/config/worker"}]}}}'
