package hostspec

// RegistryRulesPath is the live file from which the agent's forwarder reads the cluster's registry rules.
const RegistryRulesPath = `C:\k\containerd\registry-rules.json`

// These placeholders stand, in live templates, for the forwarder's host:port and its bearer token.
// Both are new whenever the agent's service starts.
const (
	ForwarderAddress = "${FORWARDER_ADDRESS}"
	ForwarderSecret  = "${FORWARDER_SECRET}"
)

// The forwarder's endpoints, in the order in which containerd tries them.
const (
	// MirrorsEndpoint serves an image from its mirrors.
	MirrorsEndpoint = "/mirrors"
	// InsecureSourceEndpoint and SourceEndpoint redirect to an image's own registry, if the rules let it be contacted.
	InsecureSourceEndpoint = "/insecure-source"
	SourceEndpoint         = "/source"
)
