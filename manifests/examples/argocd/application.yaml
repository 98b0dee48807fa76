# Argo CD's controller must be allowed to manage cluster roles, CRDs and webhook configurations.
# health-check.yaml teaches it the health of a WindowsPool.
# No ignoreDifferences is needed: the manifests hold no field that the operator writes.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: winch
  namespace: openshift-gitops
spec:
  project: default
  source:
    repoURL: https://github.com/winch-operator/winch
    # Pin a tag or a commit: a change of the payload image there upgrades your nodes.
    targetRevision: main
    path: manifests
  destination:
    server: https://kubernetes.default.svc
  syncPolicy:
    automated:
      selfHeal: true
