# Winch for OpenShift 4.20. Generated from internal/release.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
images:
  - name: registry.redhat.io/openshift4-wincw/windows-machine-config-rhel9-operator
    newTag: v10.20.1
    digest: sha256:9f7930343361c123d0851af63c5474919c7e37a1e633f72ec5e2ccd28e4976c8
