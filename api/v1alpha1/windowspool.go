package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// WindowsPool holds the settings of a group of Windows hosts. A host names its pool with the label
// windowsmachineconfig.openshift.io/pool on its Machine or MachineSet, or with pool=NAME in its entry of
// windows-instances. Other hosts are in the pool "default", which needs no object.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=winpool
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Hosts,type=integer,JSONPath=`.status.hosts`
// +kubebuilder:printcolumn:name=Ready,type=integer,JSONPath=`.status.readyHosts`
// +kubebuilder:printcolumn:name=Updated,type=integer,JSONPath=`.status.updatedHosts`
// +kubebuilder:printcolumn:name=Unavailable,type=integer,JSONPath=`.status.unavailableHosts`
// +kubebuilder:printcolumn:name=Status,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Revision,type=string,JSONPath=`.status.revision`,priority=1
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
type WindowsPool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is what the pool's hosts should be. What it leaves out comes from the operator's flags.
	Spec WindowsPoolSpec `json:"spec,omitzero,omitempty"`
	// status is how far they have come.
	// +kubebuilder:default={observedGeneration: 0}
	Status WindowsPoolStatus `json:"status,omitzero,omitempty"`
}

// WindowsPoolList is a list of pools.
//
// +kubebuilder:object:root=true
type WindowsPoolList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []WindowsPool `json:"items"`
}

// WindowsPoolSpec is what a pool's hosts should be.
//
// +kubebuilder:pruning:PreserveUnknownFields
type WindowsPoolSpec struct {
	// labels are put on each Node before it opens. A change drains nothing, and a label that is dropped here is removed.
	Labels map[string]string `json:"labels,omitempty"`
	// taints are kept on each Node as labels are.
	// +listType=atomic
	Taints []Taint `json:"taints,omitempty"`
	// kubelet changes settings of the kubelet. A change drains each node in its turn.
	Kubelet KubeletSettings `json:"kubelet,omitzero,omitempty"`
	// images are pulled, and never run, before a new or upgraded node opens. A change drains nothing.
	// +listType=atomic
	Images []string `json:"images,omitempty"`
	// imagePullSecrets name Secrets in Winch's namespace with the logins for those images.
	// +listType=atomic
	ImagePullSecrets []SecretName `json:"imagePullSecrets,omitempty"`
	// imagePullTimeout is how long a node waits for its images before it opens without them. The default is 10m.
	ImagePullTimeout Duration `json:"imagePullTimeout,omitempty"`
	// setup lists PowerShell scripts that run as SYSTEM, in order, before a node's services first start. A new or
	// changed step runs on each joined node under a drain. A step may run more than once.
	// +listType=atomic
	Setup []SetupStep `json:"setup,omitempty"`
	// rollout sets the pace at which changes reach the pool's nodes.
	Rollout Rollout `json:"rollout,omitzero,omitempty"`
	// updates says what is done about Windows' updates.
	Updates Updates `json:"updates,omitzero,omitempty"`

	// Unknown lists the fields that were written and do not exist.
	Unknown []UnknownField `json:"-"`
}

// Taint keeps off a node the pods that do not tolerate it.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Taint struct {
	// key is the taint's name.
	Key string `json:"key"`
	// value may be empty.
	Value string `json:"value,omitempty"`
	// effect is NoSchedule or PreferNoSchedule.
	Effect corev1.TaintEffect `json:"effect"`
}

// OnNode gives the taint as a Node has it.
func (t Taint) OnNode() corev1.Taint {
	return corev1.Taint{Key: t.Key, Value: t.Value, Effect: t.Effect}
}

// SecretName names a Secret in Winch's namespace.
//
// +kubebuilder:pruning:PreserveUnknownFields
type SecretName struct {
	// name is the Secret's.
	Name string `json:"name"`
}

// SetupStep is one script.
//
// +kubebuilder:pruning:PreserveUnknownFields
type SetupStep struct {
	// name is what messages call the step.
	Name string `json:"name"`
	// secret names a Secret of type windowsmachineconfig.openshift.io/setup in Winch's namespace, whose key script.ps1
	// holds the script. Exit code 0 means done, and 3010 means done, now restart.
	Secret string `json:"secret"`
	// timeout is how long the script may run. The default is 10m.
	Timeout Duration `json:"timeout,omitempty"`
}

// Rollout is the pace at which changes reach a pool's nodes.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Rollout struct {
	// maxUnavailable is how many of the pool's nodes may be drained, cordoned or down at once: a count, or a percentage,
	// which is rounded down to no less than one. The default is the operator's --max-unavailable.
	MaxUnavailable Amount `json:"maxUnavailable,omitempty"`
	// window says when drains may start. The default is the operator's --maintenance-window.
	Window *Window `json:"window,omitempty"`
	// after names the pools that take a change which all pools share, such as a new payload, before this one.
	// +listType=atomic
	After []string `json:"after,omitempty"`
	// soak is how long a change must have run in those pools, or else on this pool's first node, before it goes on.
	Soak Duration `json:"soak,omitempty"`
	// paused holds back every change that could break a node. Labels, keys, certificates and mirrors still change.
	Paused bool `json:"paused,omitempty"`
}

// Window is a recurring span of time.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Window struct {
	// schedule is a cron expression for its start, in UTC unless it begins with a zone: "CRON_TZ=Europe/Berlin 0 2 * * SAT".
	Schedule string `json:"schedule,omitempty"`
	// duration is how long it stays open, such as 4h.
	Duration Duration `json:"duration,omitempty"`
}

// Updates says what is done about Windows' updates.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Updates struct {
	// policy is Manual or Restart. Manual, the default, only reports. Restart drains and restarts a host on which Windows
	// has a restart pending, at most once a day. Neither installs anything.
	Policy UpdatePolicy `json:"policy,omitempty"`
}

// UpdatePolicy is what is done about a pending restart.
type UpdatePolicy string

// The policies.
const (
	ManualPolicy  UpdatePolicy = "Manual"
	RestartPolicy UpdatePolicy = "Restart"
)

// WindowsPoolStatus is how far a pool's hosts have come.
type WindowsPoolStatus struct {
	// observedGeneration is the generation of the spec that this status is about.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// revision names the programs and settings that the hosts are being brought to.
	Revision string `json:"revision,omitempty"`
	// hosts counts the hosts that are in the pool and are staying.
	// +optional
	Hosts int32 `json:"hosts"`
	// readyHosts counts those whose state is Ready.
	// +optional
	ReadyHosts int32 `json:"readyHosts"`
	// updatedHosts counts those that have proved the revision and have the pool's labels and taints.
	// +optional
	UpdatedHosts int32 `json:"updatedHosts"`
	// unavailableHosts counts those that have joined and are drained, cordoned or down.
	// +optional
	UnavailableHosts int32 `json:"unavailableHosts"`
	// conditions are Ready (every host is Ready and updated), Progressing (some are on their way there) and Degraded
	// (an administrator is needed).
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// The types of a pool's conditions.
const (
	Ready       = "Ready"
	Progressing = "Progressing"
	Degraded    = "Degraded"
)
