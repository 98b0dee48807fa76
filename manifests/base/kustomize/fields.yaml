# Fields that hold Winch's namespace, besides those that kustomize knows.
namespace:
  - kind: ValidatingAdmissionPolicyBinding
    path: spec/matchResources/namespaceSelector/matchLabels/kubernetes.io\/metadata.name
