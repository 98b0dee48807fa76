# Winch through OLM. docs/olm.md says what to push first.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - subscription.yaml
