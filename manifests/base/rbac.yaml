apiVersion: v1
kind: ServiceAccount
metadata:
  name: winch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: winch
rules:
  # What hosts are rendered from.
  - apiGroups: [config.openshift.io]
    resources: [apiservers, infrastructures, networks, proxies, images, imagedigestmirrorsets, imagetagmirrorsets]
    verbs: [list, watch]
  - apiGroups: [operator.openshift.io]
    resources: [networks, imagecontentsourcepolicies]
    verbs: [list, watch]
  - apiGroups: [machineconfiguration.openshift.io]
    resources: [machineconfigpools, machineconfigs, controllerconfigs]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  # Secrets outside Winch's namespace are granted by name. Roles would be narrower still, but kustomize's
  # `namespace:` would move them, and openshift-cluster-api may not exist.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [node-bootstrapper-token, pull-secret]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [windows-user-data]
    verbs: [get, list, watch, create, update, patch, delete]
  # Winch stands back while this exists.
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [windows-machine-config-operator]
    verbs: [list, watch]
  # Winch may not delete a Machine.
  - apiGroups: [machine.openshift.io]
    resources: [machines]
    verbs: [get, list, watch, patch]
  # To take Winch's annotations off a Machine's twin, from where they would reach its Node.
  - apiGroups: [cluster.x-k8s.io]
    resources: [machines]
    verbs: [get, patch]
  - apiGroups: [machine.openshift.io]
    resources: [machines/status]
    verbs: [patch]
  - apiGroups: [machine.openshift.io]
    resources: [machinesets]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch, patch, delete]
  # Drains. Winch deletes only its own pods, and pods whose network went with a deleted Node.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch, delete]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  # Pools, and a RuntimeClass for each Windows release.
  - apiGroups: [windowsmachineconfig.openshift.io]
    resources: [windowspools]
    verbs: [list, watch]
  - apiGroups: [windowsmachineconfig.openshift.io]
    resources: [windowspools/status]
    verbs: [patch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list, watch, create]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    resourceNames: [windows2019, windows2022, windows2025]
    verbs: [patch]
  # Kubelets' certificates.
  - apiGroups: [certificates.k8s.io]
    resources: [certificatesigningrequests]
    verbs: [list, watch]
  - apiGroups: [certificates.k8s.io]
    resources: [certificatesigningrequests/approval]
    verbs: [update]
  - apiGroups: [certificates.k8s.io]
    resources: [signers]
    resourceNames: [kubernetes.io/kube-apiserver-client-kubelet, kubernetes.io/kubelet-serving]
    verbs: [approve]
  # The webhooks' CA bundle.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [winch]
    verbs: [get, list, watch, update]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [get, create]
  # Who may read the metrics, and hosts' logs.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: winch
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: winch}
subjects:
  - {kind: ServiceAccount, name: winch}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: winch
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, create]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [winch-keyring, winch-settings, winch-webhook-ca]
    verbs: [update]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [winch-webhook-ca, windows-instance-config-daemon]
    verbs: [delete]
  # The list, the records of its hosts, and the fleet.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [monitoring.coreos.com]
    resources: [servicemonitors, prometheusrules]
    verbs: [get, list, watch, create, patch, delete]
  # The pods that probe a node or pull an image, and the kubelet's word on why one does not start.
  - apiGroups: [""]
    resources: [pods]
    verbs: [create]
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
  # Leader election.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [winch]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: winch
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: winch}
subjects:
  - {kind: ServiceAccount, name: winch}
