apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: openshift-windows-machine-config-operator
resources:
  - namespace.yaml
  - rbac.yaml
  - deployment.yaml
  - webhooks.yaml
  - monitoring.yaml
  - azure.yaml
images:
  - name: ghcr.io/winch-operator/winch
    newTag: 0.1.0
  # The node's programs. The tag must belong to the cluster's release: 10.N is for OpenShift 4.N.
  # Changing it upgrades the nodes.
  - name: registry.redhat.io/openshift4-wincw/windows-machine-config-rhel9-operator
    newTag: 10.21.1
