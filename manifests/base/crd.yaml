---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: windowspools.windowsmachineconfig.openshift.io
spec:
  group: windowsmachineconfig.openshift.io
  names:
    kind: WindowsPool
    listKind: WindowsPoolList
    plural: windowspools
    shortNames:
    - winpool
    singular: windowspool
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.hosts
      name: Hosts
      type: integer
    - jsonPath: .status.readyHosts
      name: Ready
      type: integer
    - jsonPath: .status.updatedHosts
      name: Updated
      type: integer
    - jsonPath: .status.unavailableHosts
      name: Unavailable
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Status
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.revision
      name: Revision
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          WindowsPool holds the settings of a group of Windows hosts. A host names its pool with the label
          windowsmachineconfig.openshift.io/pool on its Machine or MachineSet, or with pool=NAME in its entry of
          windows-instances. Other hosts are in the pool "default", which needs no object.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: spec is what the pool's hosts should be. What it leaves out
              comes from the operator's flags.
            properties:
              imagePullSecrets:
                description: imagePullSecrets name Secrets in Winch's namespace with
                  the logins for those images.
                items:
                  description: SecretName names a Secret in Winch's namespace.
                  properties:
                    name:
                      description: name is the Secret's.
                      type: string
                  required:
                  - name
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
                x-kubernetes-list-type: atomic
              imagePullTimeout:
                description: imagePullTimeout is how long a node waits for its images
                  before it opens without them. The default is 10m.
                type: string
              images:
                description: images are pulled, and never run, before a new or upgraded
                  node opens. A change drains nothing.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              kubelet:
                description: kubelet changes settings of the kubelet. A change drains
                  each node in its turn.
                properties:
                  containerLogMaxFiles:
                    description: containerLogMaxFiles is how many log files a container
                      has at most, 2 or more. The default is 5.
                    format: int32
                    type: integer
                  containerLogMaxSize:
                    description: containerLogMaxSize is the size at which a container's
                      log is rotated. The default is 50Mi.
                    x-kubernetes-int-or-string: true
                  evictionHard:
                    additionalProperties:
                      description: Amount is a number, a quantity such as 4Gi, or
                        a percentage.
                      x-kubernetes-int-or-string: true
                    description: |-
                      evictionHard sets the amount or percentage of memory.available, nodefs.available and imagefs.available below
                      which pods are evicted. The defaults are 500Mi, 10% and 15%, and each stays unless it is named. 0% turns one off.
                    type: object
                  imageGCHighThresholdPercent:
                    description: imageGCHighThresholdPercent is how full the disk
                      is when unused images start to be deleted. The default is 85.
                    format: int32
                    type: integer
                  imageGCLowThresholdPercent:
                    description: imageGCLowThresholdPercent is how full it is when
                      that stops. The default is 80.
                    format: int32
                    type: integer
                  imageMaximumGCAge:
                    description: imageMaximumGCAge is how long an unused image is
                      kept at most. The default is no limit.
                    type: string
                  imageMinimumGCAge:
                    description: imageMinimumGCAge is how long an unused image is
                      kept at least. The default is 2m.
                    type: string
                  kubeReserved:
                    additionalProperties:
                      description: Amount is a number, a quantity such as 4Gi, or
                        a percentage.
                      x-kubernetes-int-or-string: true
                    description: kubeReserved keeps more of the same three, for the
                      kubelet and containerd. The default is none.
                    type: object
                  maxParallelImagePulls:
                    description: maxParallelImagePulls is the most images that are
                      pulled at once. The default is no limit.
                    format: int32
                    type: integer
                  maxPods:
                    description: maxPods is the most pods that a node runs. The default
                      is 250.
                    format: int32
                    type: integer
                  registryBurst:
                    description: registryBurst is the most pulls that start at once.
                      The default is 10.
                    format: int32
                    type: integer
                  registryPullQPS:
                    description: registryPullQPS is the most pulls that start in a
                      second, or 0 for no limit. The default is 5.
                    format: int32
                    type: integer
                  runtimeRequestTimeout:
                    description: runtimeRequestTimeout is how long the kubelet waits
                      for containerd, but for pulls. The default is 10m.
                    type: string
                  serializeImagePulls:
                    description: serializeImagePulls pulls one image at a time. The
                      default is false.
                    type: boolean
                  systemReserved:
                    additionalProperties:
                      description: Amount is a number, a quantity such as 4Gi, or
                        a percentage.
                      x-kubernetes-int-or-string: true
                    description: |-
                      systemReserved keeps cpu, memory and ephemeral-storage from pods, for Windows. The defaults are 500m, 2Gi and 1Gi,
                      and each stays unless it is named.
                    type: object
                type: object
                x-kubernetes-preserve-unknown-fields: true
              labels:
                additionalProperties:
                  type: string
                description: labels are put on each Node before it opens. A change
                  drains nothing, and a label that is dropped here is removed.
                type: object
              rollout:
                description: rollout sets the pace at which changes reach the pool's
                  nodes.
                properties:
                  after:
                    description: after names the pools that take a change which all
                      pools share, such as a new payload, before this one.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  maxUnavailable:
                    description: |-
                      maxUnavailable is how many of the pool's nodes may be drained, cordoned or down at once: a count, or a percentage,
                      which is rounded down to no less than one. The default is the operator's --max-unavailable.
                    x-kubernetes-int-or-string: true
                  paused:
                    description: paused holds back every change that could break a
                      node. Labels, keys, certificates and mirrors still change.
                    type: boolean
                  soak:
                    description: soak is how long a change must have run in those
                      pools, or else on this pool's first node, before it goes on.
                    type: string
                  window:
                    description: window says when drains may start. The default is
                      the operator's --maintenance-window.
                    properties:
                      duration:
                        description: duration is how long it stays open, such as 4h.
                        type: string
                      schedule:
                        description: 'schedule is a cron expression for its start,
                          in UTC unless it begins with a zone: "CRON_TZ=Europe/Berlin
                          0 2 * * SAT".'
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              setup:
                description: |-
                  setup lists PowerShell scripts that run as SYSTEM, in order, before a node's services first start. A new or
                  changed step runs on each joined node under a drain. A step may run more than once.
                items:
                  description: SetupStep is one script.
                  properties:
                    name:
                      description: name is what messages call the step.
                      type: string
                    secret:
                      description: |-
                        secret names a Secret of type windowsmachineconfig.openshift.io/setup in Winch's namespace, whose key script.ps1
                        holds the script. Exit code 0 means done, and 3010 means done, now restart.
                      type: string
                    timeout:
                      description: timeout is how long the script may run. The default
                        is 10m.
                      type: string
                  required:
                  - name
                  - secret
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
                x-kubernetes-list-type: atomic
              taints:
                description: taints are kept on each Node as labels are.
                items:
                  description: Taint keeps off a node the pods that do not tolerate
                    it.
                  properties:
                    effect:
                      description: effect is NoSchedule or PreferNoSchedule.
                      type: string
                    key:
                      description: key is the taint's name.
                      type: string
                    value:
                      description: value may be empty.
                      type: string
                  required:
                  - effect
                  - key
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
                x-kubernetes-list-type: atomic
              updates:
                description: updates says what is done about Windows' updates.
                properties:
                  policy:
                    description: |-
                      policy is Manual or Restart. Manual, the default, only reports. Restart drains and restarts a host on which Windows
                      has a restart pending, at most once a day. Neither installs anything.
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            default:
              observedGeneration: 0
            description: status is how far they have come.
            properties:
              conditions:
                description: |-
                  conditions are Ready (every host is Ready and updated), Progressing (some are on their way there) and Degraded
                  (an administrator is needed).
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              hosts:
                description: hosts counts the hosts that are in the pool and are staying.
                format: int32
                type: integer
              observedGeneration:
                description: observedGeneration is the generation of the spec that
                  this status is about.
                format: int64
                type: integer
              readyHosts:
                description: readyHosts counts those whose state is Ready.
                format: int32
                type: integer
              revision:
                description: revision names the programs and settings that the hosts
                  are being brought to.
                type: string
              unavailableHosts:
                description: unavailableHosts counts those that have joined and are
                  drained, cordoned or down.
                format: int32
                type: integer
              updatedHosts:
                description: updatedHosts counts those that have proved the revision
                  and have the pool's labels and taints.
                format: int32
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
