apiVersion: v1
kind: Namespace
metadata:
  name: openshift-windows-machine-config-operator
  annotations:
    openshift.io/node-selector: ""
  labels:
    openshift.io/cluster-monitoring: "true"
---
apiVersion: operators.coreos.com/v1alpha1
kind: CatalogSource
metadata:
  name: winch
  namespace: openshift-marketplace
spec:
  sourceType: grpc
  displayName: Winch
  image: registry.example.com/winch/winch-catalog:0.2.0
  grpcPodConfig:
    securityContextConfig: restricted
    # The image holds only the catalog, and OLM serves it with its own opm.
    # This needs OpenShift 4.20 or later. On 4.17 to 4.19, remove it and build the image as docs/olm.md says.
    extractContent: {catalogDir: /configs}
---
# A namespace may have only one. Leave this out if upstream's is still there.
apiVersion: operators.coreos.com/v1
kind: OperatorGroup
metadata:
  name: winch
  namespace: openshift-windows-machine-config-operator
spec:
  targetNamespaces: [openshift-windows-machine-config-operator]
---
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata:
  name: winch
  namespace: openshift-windows-machine-config-operator
spec:
  name: winch
  channel: stable-4.21
  source: winch
  sourceNamespace: openshift-marketplace
  config:
    env:
      - {name: WINCH_MAX_UNAVAILABLE, value: "1"}
