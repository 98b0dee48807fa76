# The operator makes the ServiceMonitors and the PrometheusRule itself, since a cluster may lack those kinds.

# This Service selects nothing. It has the service CA issue the certificate that every node's exporter serves.
apiVersion: v1
kind: Service
metadata:
  name: windows-exporter
  labels:
    name: windows-exporter
  annotations:
    service.beta.openshift.io/serving-cert-secret-name: windows-machine-config-operator-tls
spec:
  ports:
  - name: metrics
    port: 9182
---
apiVersion: v1
kind: Service
metadata:
  name: winch-metrics
  labels:
    name: winch-metrics
  annotations:
    service.beta.openshift.io/serving-cert-secret-name: winch-metrics-tls
spec:
  selector:
    app.kubernetes.io/name: winch
  ports:
  - name: metrics
    port: 8443
    targetPort: metrics
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: winch-prometheus
rules:
- apiGroups: [""]
  resources: [services, endpoints, pods]
  verbs: [get, list, watch]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: winch-prometheus
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: winch-prometheus
subjects:
- kind: ServiceAccount
  name: prometheus-k8s
  namespace: openshift-monitoring
