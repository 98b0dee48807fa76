# Winch for OpenShift 4.18. Generated from internal/release.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
images:
  - name: registry.redhat.io/openshift4-wincw/windows-machine-config-rhel9-operator
    newTag: v10.18.2
    digest: sha256:68a9802c4a3c0b20b3520977d622b3f9a14fa437ec57f7abe87204eb0e743a4e
