apiVersion: v1
kind: Namespace
metadata:
  name: openshift-windows-machine-config-operator
  annotations:
    # A cluster's defaultNodeSelector names its workers, and would keep the pods off the control plane.
    openshift.io/node-selector: ""
  labels:
    openshift.io/cluster-monitoring: "true"
---
# The cluster fills this in with the CAs that its proxy needs.
apiVersion: v1
kind: ConfigMap
metadata:
  name: trusted-ca
  labels:
    config.openshift.io/inject-trusted-cabundle: "true"
