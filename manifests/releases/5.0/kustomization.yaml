# Winch for OpenShift 5.0. Generated from internal/release.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
images:
  - name: registry.redhat.io/openshift4-wincw/windows-machine-config-rhel9-operator
    newTag: v11.0.0
