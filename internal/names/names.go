// Package names holds every name that a user or another component of the cluster types.
package names

import "strings"

// Prefix starts each of Winch's labels and annotations.
const Prefix = "windowsmachineconfig.openshift.io/"

// Ours reports whether a label or an annotation is one of Winch's.
func Ours(key string) bool { return strings.HasPrefix(key, Prefix) }

// RuntimeHandler is the runtime of containerd that a RuntimeClass asks for.
const RuntimeHandler = "runhcs-wcow-process"

// Namespaces. The operator's own is a setting; DefaultNamespace is only where the manifests put it.
const (
	DefaultNamespace       = "openshift-windows-machine-config-operator"
	MachineAPINamespace    = "openshift-machine-api"
	ClusterAPINamespace    = "openshift-cluster-api"
	MachineConfigNamespace = "openshift-machine-config-operator"
	ConfigNamespace        = "openshift-config"
)

// Operators, by the name of their Deployment and ServiceAccount.
const (
	Operator       = "winch"
	Upstream       = "windows-machine-config-operator"
	UpstreamDaemon = "windows-instance-config-daemon"
)

// UpstreamServicesPrefix starts the names of the ConfigMaps from which upstream's daemon takes its services and the proxy.
const UpstreamServicesPrefix = "windows-services-"

// Objects that users make or name.
const (
	PrivateKeySecret = "cloud-private-key"
	PrivateKeyField  = "private-key.pem"
	UserDataSecret   = "windows-user-data"
	UserDataField    = "userData"
	InstanceList     = "windows-instances"
)

// UserDataKey gives the key under which the Machines of a namespace look for their user data.
func UserDataKey(namespace string) string {
	if namespace == ClusterAPINamespace {
		return "value"
	}
	return UserDataField
}

// UpstreamHostKeys is the ConfigMap in which upstream pins the key of a host that has no Node yet.
const UpstreamHostKeys = "windows-ssh-host-keys"

// Objects that Winch keeps in its own namespace.
const (
	KeyringSecret  = "winch-keyring"
	FleetConfigMap = "winch-fleet"
	// FleetCopyConfigMap holds the fleet's pause and halts a second time, so that losing one object lifts neither.
	FleetCopyConfigMap = "winch-fleet-copy"
	// SettingsSecret holds the settings that were last proved, for new hosts.
	SettingsSecret = "winch-settings"
)

// Labels.
const (
	// OSIDLabel, set to Windows, hands a Machine to Winch.
	OSIDLabel = "machine.openshift.io/os-id"
	Windows   = "Windows"
	// IgnoreLabel, set to "true", takes it back.
	IgnoreLabel = Prefix + "ignore"
	// BYOHLabel, set to "true", marks the Node of a listed host.
	BYOHLabel = Prefix + "byoh"
	// RecordLabel, set to "true", marks the ConfigMap that stands for a listed host.
	RecordLabel = Prefix + "record"
	// RecordCopyLabel, set to "true", marks the ConfigMap that holds the record of a Machine that Cluster API mirrors.
	RecordCopyLabel = Prefix + "record-copy"
	// DisruptedLabel marks a Machine whose node Winch has closed, for a MachineHealthCheck to leave out.
	DisruptedLabel = Prefix + "disrupted"
	// ProbeLabel marks a probe pod.
	ProbeLabel    = Prefix + "probe"
	NodeOSIDLabel = "node.openshift.io/os_id"
	WorkerLabel   = "node-role.kubernetes.io/worker"
)

// Annotations that Winch writes.
const (
	State        = Prefix + "state"
	StateReason  = Prefix + "state-reason"
	StateMessage = Prefix + "state-message"
	StateSince   = Prefix + "state-since"
	// Memory holds, as JSON, what a restarted operator needs to go on.
	Memory      = Prefix + "memory"
	HostKey     = Prefix + "ssh-host-key"
	HostKeyType = Prefix + "ssh-host-key-type"
	Version     = Prefix + "version"
	PubKeyHash  = Prefix + "pub-key-hash"
	// OwnCordon and OwnNoScaleDown say that a Node's cordon, and the autoscaler's annotation on it, are Winch's to remove.
	OwnCordon      = Prefix + "cordoned-by-winch"
	OwnNoScaleDown = Prefix + "scale-down-disabled-by-winch"
	// Holds, on a listed host's Node, repeats its pause and maintenance, so that they outlive a lost record.
	Holds = Prefix + "holds"
)

// Annotations that administrators write. Unless a value is described, each is a switch.
const (
	// RebootRequired, on a record or its Node, asks for one drained restart. Winch removes it.
	RebootRequired = Prefix + "reboot-required"
	// Patch, on a record, asks for Windows' security and critical updates. Winch removes it once the host lacks none.
	Patch = Prefix + "patch"
	// Maintenance, on a record, keeps the node drained until it is removed.
	Maintenance = Prefix + "maintenance"
	// Paused, on a record or on the fleet's ConfigMap, stops all work.
	Paused = Prefix + "paused"
	// Resume, on the fleet's ConfigMap, lifts a halted rollout. Winch removes it.
	Resume = Prefix + "resume"
	// Forget, on the record of a host that is no longer listed, drops it without cleaning it.
	Forget = Prefix + "forget"
	// TrustHostKey, on a record, holds the SHA256 fingerprint of a new host key to accept. Winch removes it.
	TrustHostKey = Prefix + "trust-host-key"
	// RetireKey, on the keyring, holds the comma-separated hashes of old keys to destroy. Winch removes it.
	RetireKey = Prefix + "retire-key"
	// DirectPulls, set to "true" on Image cluster, has containerd pull without the agent, as it must under upstream.
	DirectPulls = Prefix + "direct-pulls"
)

// Now, as the value of RebootRequired, Patch or Maintenance on a record, has the drain start outside the window too.
const Now = "now"

// DefaultPool is that of every host that names none.
const DefaultPool = "default"

// ImageSettings is the name of the one Image that counts.
const ImageSettings = "cluster"

// StartupTaint keeps pods off a Node until its host is fully configured. The autoscaler knows the prefix.
const StartupTaint = "startup-taint.cluster-autoscaler.kubernetes.io/winch"
