apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: openshift-windows-machine-config-operator
resources:
  - namespace.yaml
  - crd.yaml
  - rbac.yaml
  - roles.yaml
  - deployment.yaml
  - networkpolicy.yaml
  - webhooks.yaml
  - monitoring.yaml
  - azure.yaml
configurations:
  - kustomize/fields.yaml
images:
  - name: ghcr.io/winch-operator/winch
    newTag: 0.2.0
  # The node's programs, here for OpenShift 4.21. ../releases has an overlay for each release.
  # Changing them upgrades the nodes. The digest decides what is pulled, so change or remove it with the tag.
  - name: registry.redhat.io/openshift4-wincw/windows-machine-config-rhel9-operator
    newTag: v10.21.1
    digest: sha256:057432b4ec5d874c7283c1a9a7df68e2a4acc9642fa3e286fde70d8962992832
