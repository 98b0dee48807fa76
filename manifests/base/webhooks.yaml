apiVersion: v1
kind: Service
metadata:
  name: winch-webhook
  # kustomize moves the references below with the Service only if they start out alike.
  namespace: openshift-windows-machine-config-operator
  labels:
    app.kubernetes.io/name: winch
spec:
  selector:
    app.kubernetes.io/name: winch
  ports:
    - name: https
      port: 443
      targetPort: 9443
---
# An outage of Winch must block nothing legitimate. The API server itself evaluates matchConditions, so unrelated
# requests never depend on Winch, and the two webhooks that fail closed match only what would be refused anyway.
# No condition names the operator's namespace: the handlers check it. The operator writes caBundle.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: winch
  labels:
    app.kubernetes.io/name: winch
webhooks:
  - name: machineset.windowsmachineconfig.openshift.io
    clientConfig:
      service: {name: winch-webhook, namespace: openshift-windows-machine-config-operator, path: /machineset}
    rules:
      - {apiGroups: [machine.openshift.io], apiVersions: [v1beta1], resources: [machinesets], operations: [CREATE, UPDATE]}
    matchConditions:
      - name: not-being-deleted
        expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
    failurePolicy: Ignore
    sideEffects: None
    timeoutSeconds: 5
    admissionReviewVersions: [v1]

  - name: user-data.windowsmachineconfig.openshift.io
    clientConfig:
      service: {name: winch-webhook, namespace: openshift-windows-machine-config-operator, path: /user-data}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [secrets], operations: [UPDATE]}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: In, values: [openshift-machine-api, openshift-cluster-api]}
    matchConditions:
      - name: data-changes
        expression: object.metadata.name == 'windows-user-data' && object.?data.orValue({}) != oldObject.?data.orValue({})
      - name: not-an-operator
        expression: "!request.userInfo.username.matches('^system:serviceaccount:[^:]+:(winch|windows-machine-config-operator)$')"
    failurePolicy: Fail
    sideEffects: None
    timeoutSeconds: 5
    admissionReviewVersions: [v1]

  # The writes of the same Secret that may be legitimate: a restore, and a change by an account named winch.
  - name: user-data-restore.windowsmachineconfig.openshift.io
    clientConfig:
      service: {name: winch-webhook, namespace: openshift-windows-machine-config-operator, path: /user-data}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [secrets], operations: [CREATE, UPDATE]}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: In, values: [openshift-machine-api, openshift-cluster-api]}
    matchConditions:
      - name: user-data
        expression: object.metadata.name == 'windows-user-data'
      - name: created-or-by-winch
        expression: oldObject == null || request.userInfo.username.matches('^system:serviceaccount:[^:]+:winch$')
    failurePolicy: Ignore
    sideEffects: None
    timeoutSeconds: 5
    admissionReviewVersions: [v1]

  - name: private-key.windowsmachineconfig.openshift.io
    clientConfig:
      service: {name: winch-webhook, namespace: openshift-windows-machine-config-operator, path: /private-key}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [secrets], operations: [CREATE, UPDATE]}
    matchConditions:
      - name: data-changes
        expression: >-
          object.metadata.name == 'cloud-private-key' &&
          (oldObject == null || object.?data.orValue({}) != oldObject.?data.orValue({}))
    failurePolicy: Ignore
    sideEffects: None
    timeoutSeconds: 5
    admissionReviewVersions: [v1]

  - name: instances.windowsmachineconfig.openshift.io
    clientConfig:
      service: {name: winch-webhook, namespace: openshift-windows-machine-config-operator, path: /instances}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE, UPDATE]}
    matchConditions:
      - name: the-list
        expression: object.metadata.name == 'windows-instances'
    failurePolicy: Ignore
    sideEffects: None
    timeoutSeconds: 5
    admissionReviewVersions: [v1]

  - name: node.windowsmachineconfig.openshift.io
    clientConfig:
      service: {name: winch-webhook, namespace: openshift-windows-machine-config-operator, path: /node}
    rules:
      # A write to the status subresource can change annotations too.
      - {apiGroups: [""], apiVersions: [v1], resources: [nodes, nodes/status], operations: [CREATE, UPDATE]}
    matchConditions:
      - name: not-windows
        expression: >-
          object.metadata.?labels[?'kubernetes.io/os'].orValue('') != 'windows' ||
          oldObject != null && oldObject.metadata.?labels[?'kubernetes.io/os'].orValue('') != 'windows'
      - name: our-annotation-added-or-changed
        expression: >-
          object.metadata.?annotations.orValue({}).exists(key,
          key.startsWith('windowsmachineconfig.openshift.io/') &&
          (oldObject == null || oldObject.metadata.?annotations[?key] != object.metadata.?annotations[?key]))
    failurePolicy: Fail
    sideEffects: None
    timeoutSeconds: 5
    admissionReviewVersions: [v1]

  - name: pool.windowsmachineconfig.openshift.io
    clientConfig:
      service: {name: winch-webhook, namespace: openshift-windows-machine-config-operator, path: /pool}
    rules:
      - {apiGroups: [windowsmachineconfig.openshift.io], apiVersions: [v1alpha1], resources: [windowspools], operations: [CREATE, UPDATE]}
    failurePolicy: Ignore
    sideEffects: None
    timeoutSeconds: 5
    admissionReviewVersions: [v1]

  - name: setup-secret.windowsmachineconfig.openshift.io
    clientConfig:
      service: {name: winch-webhook, namespace: openshift-windows-machine-config-operator, path: /setup-secret}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [secrets], operations: [CREATE, UPDATE]}
    matchConditions:
      - name: a-setup-script
        expression: object.?type.orValue('') == 'windowsmachineconfig.openshift.io/setup'
    failurePolicy: Ignore
    sideEffects: None
    timeoutSeconds: 5
    admissionReviewVersions: [v1]

  # Only warns, of what was meant for Winch and is misspelt or in the wrong place. MachineSets have their own webhook.
  - name: placement.windowsmachineconfig.openshift.io
    clientConfig:
      service: {name: winch-webhook, namespace: openshift-windows-machine-config-operator, path: /placement}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [configmaps, secrets, nodes, namespaces], operations: [CREATE, UPDATE]}
      - {apiGroups: [apps], apiVersions: [v1], resources: [deployments], operations: [CREATE, UPDATE]}
      - {apiGroups: [config.openshift.io], apiVersions: [v1], resources: [images], operations: [CREATE, UPDATE]}
      - {apiGroups: [machine.openshift.io], apiVersions: [v1beta1], resources: [machines], operations: [CREATE, UPDATE]}
    matchConditions:
      - name: not-an-operator-or-a-kubelet
        expression: >-
          !request.userInfo.username.matches('^system:(node:.*|serviceaccount:[^:]+:(winch|windows-machine-config-operator))$')
      - name: like-one-of-our-names
        expression: >-
          request.kind.kind in ['ConfigMap', 'Secret'] && object.metadata.?name.orValue('').matches(
          '^(win[a-z]*[-.]?(i[a-z]*[cs]es?|user[-.]?d[a-z]*)|c[a-z]*[-.]?pr[a-z]*[-.]?k[a-z]*)$') ||
          object.metadata.?annotations.orValue({}).exists(key,
          key.startsWith('win') && key.matches('^(winch|win[a-z-]*(mach|conf))[^/]*/') &&
          (oldObject == null || oldObject.metadata.?annotations[?key] != object.metadata.?annotations[?key])) ||
          object.metadata.?labels.orValue({}).exists(key,
          key.startsWith('win') && key.matches('^(winch|win[a-z-]*(mach|conf))[^/]*/') &&
          (oldObject == null || oldObject.metadata.?labels[?key] != object.metadata.?labels[?key]))
    failurePolicy: Ignore
    sideEffects: None
    timeoutSeconds: 2
    admissionReviewVersions: [v1]

  # Only warns, of registry settings that Windows nodes cannot follow, or that would cut them off from their pause image.
  - name: images.windowsmachineconfig.openshift.io
    clientConfig:
      service: {name: winch-webhook, namespace: openshift-windows-machine-config-operator, path: /images}
    rules:
      - {apiGroups: [config.openshift.io], apiVersions: [v1], resources: [images, imagedigestmirrorsets, imagetagmirrorsets], operations: [CREATE, UPDATE, DELETE]}
      - {apiGroups: [operator.openshift.io], apiVersions: [v1alpha1], resources: [imagecontentsourcepolicies], operations: [CREATE, UPDATE, DELETE]}
    failurePolicy: Ignore
    sideEffects: None
    timeoutSeconds: 2
    admissionReviewVersions: [v1]
