# Winch for OpenShift 4.22. Generated from internal/release.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
images:
  - name: registry.redhat.io/openshift4-wincw/windows-machine-config-rhel9-operator
    newTag: v10.22.1
    digest: sha256:3aacd9560f3408becf4b3618590a620d72aff0313a5efb23542552a6fd59500f
