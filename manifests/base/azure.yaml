# The identity of Azure's node manager, which runs on each Windows host. Winch asks for its token on Azure only.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: winch-azure-node-manager
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: winch-azure-node-manager
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch, patch, update]
  - apiGroups: [""]
    resources: [nodes/status]
    verbs: [patch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: winch-azure-node-manager
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: winch-azure-node-manager
subjects:
  - kind: ServiceAccount
    name: winch-azure-node-manager
---
# RBAC cannot tell Nodes apart by label. The account is matched by name, in whichever namespace Winch is installed.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: winch-azure-node-manager
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [UPDATE]
        resources: [nodes, nodes/status]
  matchConditions:
    - name: node-manager
      expression: >-
        request.userInfo.?username.orValue('').matches('^system:serviceaccount:[^:]+:winch-azure-node-manager$')
  variables:
    - name: before
      expression: oldObject.metadata.?annotations.orValue({})
    - name: after
      expression: object.metadata.?annotations.orValue({})
  validations:
    - expression: >-
        oldObject.metadata.?labels[?'kubernetes.io/os'].orValue('') == 'windows' &&
        object.metadata.?labels[?'kubernetes.io/os'].orValue('') == 'windows'
      message: Azure's node manager for Windows may change only Nodes labelled kubernetes.io/os=windows.
      reason: Forbidden
    # All hosts share the token, so one of them could otherwise order the restart of the others.
    - expression: >-
        variables.after.all(key, !key.startsWith('windowsmachineconfig.openshift.io/') ||
          (key in variables.before && variables.before[key] == variables.after[key])) &&
        variables.before.all(key, !key.startsWith('windowsmachineconfig.openshift.io/') || key in variables.after)
      message: Azure's node manager may not change windowsmachineconfig.openshift.io/ annotations.
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: winch-azure-node-manager
spec:
  policyName: winch-azure-node-manager
  validationActions: [Deny]
