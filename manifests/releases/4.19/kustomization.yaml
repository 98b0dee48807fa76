# Winch for OpenShift 4.19. Generated from internal/release.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
images:
  - name: registry.redhat.io/openshift4-wincw/windows-machine-config-rhel9-operator
    newTag: v10.19.2
    digest: sha256:9c875df759e9ea507c2e85f9806d28c80278cf3d7f8535231135b02dc67c85a0
