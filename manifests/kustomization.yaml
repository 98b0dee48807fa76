# Overlays build on base, since kustomize lets none refer to a folder that it lies in.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - base
