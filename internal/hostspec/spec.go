// Package hostspec is the language between the operator and the agent: what a host should be, and what it is.
// The agent links it, so it imports only the standard library.
package hostspec

// Spec is everything that a host should be. A field that can hold a secret is tagged so, for the package redact.
type Spec struct {
	// Core is what makes the host a node. Nil keeps the core that the host last applied.
	Core *Core `json:"core,omitempty"`
	Live Live  `json:"live"`
}

// Core is applied whole or not at all. When applying it would disturb pods, it waits for a drain.
type Core struct {
	// Revision is the operator's name for the core, without the host's own part. A core stored by 0.1.0 has none.
	Revision string `json:"revision,omitempty"`
	// ComputerName is the name to give the host. Empty leaves its name alone.
	ComputerName string     `json:"computerName,omitempty"`
	NodeName     NameSource `json:"nodeName"`
	// NodeIP is the address that the Node reports. Empty takes that of the default route.
	NodeIP string `json:"nodeIP,omitempty"`
	// Containers asks for the Windows feature of that name.
	Containers  bool         `json:"containers,omitempty"`
	Needs       Requirements `json:"needs"`
	Directories []string     `json:"directories,omitempty"`
	Files       []File       `json:"files,omitempty"`
	// Setup is run in order, after any rename and before the services start.
	Setup []SetupStep `json:"setup,omitempty"`
	// Services are listed after those they depend on.
	Services []Service `json:"services,omitempty"`
	// Kubeconfig and ClientCertificate are the files that the kubelet writes once the cluster has admitted it.
	Kubeconfig        string      `json:"kubeconfig,omitempty"`
	ClientCertificate string      `json:"clientCertificate,omitempty"`
	PodNetwork        *PodNetwork `json:"podNetwork,omitempty"`
	Ports             []Port      `json:"ports,omitempty"`
	// DefenderExclusions are executables whose file access Defender must not scan.
	DefenderExclusions []string `json:"defenderExclusions,omitempty"`
	Logs               []Log    `json:"logs,omitempty"`
}

// Log is a file that its program only appends to and never rotates, so the agent does.
type Log struct {
	Path string `json:"path"`
	// MaxBytes is the size past which it is rotated.
	MaxBytes int64 `json:"maxBytes"`
}

// Live is applied at once, under running pods.
type Live struct {
	Files []File `json:"files,omitempty"`
	// KeepFiles are files or directories whose content the cluster cannot give just now. The host keeps what it last applied there.
	KeepFiles []string `json:"keepFiles,omitempty"`
	// KeepRoots says that TrustedRoots is incomplete: the host adds them and removes none.
	KeepRoots bool `json:"keepRoots,omitempty"`
	// TrustedRoots are DER certificates for the machine's root store.
	TrustedRoots [][]byte `json:"trustedRoots,omitempty"`
	Keys         Keys     `json:"keys"`
}

// AuthorizedKeysPath is where sshd looks for the keys of every administrator.
const AuthorizedKeysPath = `C:\ProgramData\ssh\administrators_authorized_keys`

// Keys are public keys, each as "<type> <base64>". Any other authorized key is left alone.
type Keys struct {
	Authorize string   `json:"authorize,omitempty"`
	Revoke    []string `json:"revoke,omitempty"`
}

// NameSource says where a host finds the name of its Node.
type NameSource string

// The sources of a node name.
const (
	FromComputerName NameSource = "ComputerName"
	FromFQDN         NameSource = "FQDN"
	FromAWSMetadata  NameSource = "AWSMetadata"
	FromGCPMetadata  NameSource = "GCPMetadata"
)

// Requirements are the cluster's part of the checks made before a host is first changed.
type Requirements struct {
	// APIServer is the host:port that must resolve and answer.
	APIServer string `json:"apiServer,omitempty"`
	// VXLANPort is set only when it is not the default.
	VXLANPort uint32 `json:"vxlanPort,omitempty"`
}

// File is one file on the host. Its bytes are Content or, for a payload file, Blob.
type File struct {
	Path    string `json:"path"`
	Content []byte `json:"content,omitempty" secret:"true"`
	// Template says that Content holds placeholders.
	Template bool  `json:"template,omitempty"`
	Blob     *Blob `json:"blob,omitempty"`
}

// Blob is bulk data, which travels apart from the spec and only when the host lacks it.
type Blob struct {
	// SHA256 is the lower-case hex hash of the file as the host runs it, that is, unpacked.
	SHA256 string `json:"sha256"`
	// Size counts the bytes that travel.
	Size int64 `json:"size"`
	// Archive says that those bytes are a gzipped tar archive with one entry.
	Archive bool `json:"archive,omitempty"`
}

// Placeholders stand, in service arguments and templates, for what only the host knows.
const (
	NodeName     = "${NODE_NAME}"
	NodeIP       = "${NODE_IP}"
	PodSubnet    = "${POD_SUBNET}"
	SourceVIP    = "${SOURCE_VIP}"
	ManagementIP = "${MANAGEMENT_IP}"
)

// Service is one Windows service, which the agent starts and keeps running.
type Service struct {
	Name string `json:"name"`
	// Command is the executable's path and then its arguments, unquoted.
	Command   []string `json:"command"`
	DependsOn []string `json:"dependsOn,omitempty"`
	// Environment holds NAME=value entries for this service alone.
	Environment []string `json:"environment,omitempty" secret:"true"`
	// Reads lists the files, executables included, that the service reads only as it starts.
	Reads []string `json:"reads,omitempty"`
	// Needs lists live files without which the service cannot start. While the spec lacks one, the service is left out.
	Needs []string `json:"needs,omitempty"`
	// Helpers are executables whose processes outlive the service and must end before their file is replaced.
	Helpers []string `json:"helpers,omitempty"`
	// Log is the file in which the service says why it failed.
	Log string `json:"log,omitempty"`
	// Critical says that pods suffer when the service stops.
	Critical bool `json:"critical,omitempty"`
	After    Gate `json:"after,omitempty"`
}

// Gate is something that must exist before a service can start.
type Gate string

// The gates, in the order in which a joining host passes them.
const (
	SetupGate       Gate = "Setup"
	CertificateGate Gate = "Certificate"
	PodNetworkGate  Gate = "PodNetwork"
)

// PodNetwork names what the hybrid overlay makes in the Host Networking Service, and what depends on it.
type PodNetwork struct {
	Name string `json:"name"`
	// Base is the persistent network that holds the vSwitch.
	Base string `json:"base"`
	// VIPEndpoint is the endpoint whose address kube-proxy uses as its source.
	VIPEndpoint string `json:"vipEndpoint"`
	// Leases is the directory of pod address leases, which are void once the network changes.
	Leases string `json:"leases"`
	// OverlayCertificates is the directory in which the overlay's old client certificates pile up.
	OverlayCertificates string `json:"overlayCertificates"`
}

// Port is an inbound TCP port to open in the firewall.
type Port struct {
	Rule   string `json:"rule"`
	Number uint16 `json:"number"`
}
