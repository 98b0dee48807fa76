# Has Argo CD, as OpenShift GitOps installs it, keep Winch installed.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - application.yaml
