# Roles for people: winch-view looks, and winch-steer also makes requests. Each is a ClusterRole with a Role of the same
# name, and nobody is bound to them. docs/on-call.md shows how.

# A token of this account, for one request, is the ticket that `oc winch logs` shows the operator. Give it no rights.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: winch-logs
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: winch-view
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch]
  - apiGroups: [machine.openshift.io]
    resources: [machines, machinesets]
    verbs: [get, list, watch]
  - apiGroups: [windowsmachineconfig.openshift.io]
    resources: [windowspools]
    verbs: [get, list, watch]
  - apiGroups: [config.openshift.io]
    resources: [infrastructures]
    verbs: [get]
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [winch]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: winch-view
rules:
  - apiGroups: [""]
    resources: [configmaps, pods, pods/log]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, watch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch]
  # Hosts' logs.
  - apiGroups: [""]
    resources: [serviceaccounts/token]
    resourceNames: [winch-logs]
    verbs: [create]
  - apiGroups: [""]
    resources: [services/proxy]
    resourceNames: ["https:winch-webhook:https"]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: winch-steer
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch]
  - apiGroups: [machine.openshift.io]
    resources: [machines, machinesets]
    verbs: [get, list, watch]
  - apiGroups: [windowsmachineconfig.openshift.io]
    resources: [windowspools]
    verbs: [get, list, watch]
  - apiGroups: [config.openshift.io]
    resources: [infrastructures]
    verbs: [get]
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [winch]
    verbs: [list]
  # No request has the verb steer. It marks those whom the policy below holds to annotations.
  - apiGroups: [machine.openshift.io]
    resources: [machines]
    verbs: [patch, steer]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: winch-steer
rules:
  - apiGroups: [""]
    resources: [configmaps, pods, pods/log]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, watch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch]
  # Hosts' logs.
  - apiGroups: [""]
    resources: [serviceaccounts/token]
    resourceNames: [winch-logs]
    verbs: [create]
  - apiGroups: [""]
    resources: [services/proxy]
    resourceNames: ["https:winch-webhook:https"]
    verbs: [get]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [patch, steer]
---
# RBAC cannot tell an annotation from the rest of an object. Whoever could change the list, a record's address or a
# Machine's spec could have a node's credentials sent to a host of their own.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: winch-steer
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [configmaps]}
      - {apiGroups: [machine.openshift.io], apiVersions: ["*"], operations: [UPDATE], resources: [machines]}
  matchConditions:
    # One who may update the object has that right from another role.
    - name: only-steers
      expression: authorizer.requestResource.check('steer').allowed() && !authorizer.requestResource.check('update').allowed()
  variables:
    - name: before
      expression: oldObject.metadata.?annotations.orValue({})
    - name: after
      expression: object.metadata.?annotations.orValue({})
    - name: changed
      expression: >-
        variables.after.filter(key, !(key in variables.before) || variables.before[key] != variables.after[key]) +
        variables.before.filter(key, !(key in variables.after))
  validations:
    - expression: >-
        ['spec', 'data', 'binaryData', 'immutable'].all(field, dyn(object)[?field] == dyn(oldObject)[?field]) &&
        ['labels', 'finalizers', 'ownerReferences'].all(field, dyn(object.metadata)[?field] == dyn(oldObject.metadata)[?field]) &&
        variables.changed.all(key, key.startsWith('windowsmachineconfig.openshift.io/') &&
          !key.matches('/(state.*|memory|ssh-host-key.*|never-created|allow-unknown-zone)$'))
      message: The role winch-steer may change only the annotations that the commands of oc winch set.
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: winch-steer
spec:
  policyName: winch-steer
  validationActions: [Deny]
---
# A token for the API server itself would be a second identity, and a long-lived one would outlast its holder's role.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: winch-logs
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [serviceaccounts/token], resourceNames: [winch-logs]}
  matchConditions:
    # OpenShift makes a pull Secret for every account. Its token is no ticket, and neither role can read it.
    - name: not-for-the-pull-secret
      expression: request.userInfo.?username.orValue('') != 'system:serviceaccount:openshift-infra:serviceaccount-pull-secrets-controller'
  validations:
    - expression: >-
        dyn(object).spec.?audiences.orValue([]).size() == 1 && dyn(object).spec.audiences[0].startsWith('winch:/') &&
        dyn(object).spec.?expirationSeconds.orValue(3600) <= 600
      message: A token of winch-logs is for one request of oc winch logs, and for ten minutes at most.
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: winch-logs
spec:
  policyName: winch-logs
  matchResources:
    # kustomize/fields.yaml has this follow an overlay's namespace.
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: openshift-windows-machine-config-operator
  validationActions: [Deny]
