package hostspec

// The inbox is a folder in the login's home directory. All that the operator sends arrives there.
const (
	Inbox = "winch"
	// RequestFile holds the newest request. The command that acts on it names its SHA-256.
	RequestFile = "request.json"
	// RunCommand is the agent's argument for that command.
	RunCommand = "run"
	// AgentPrefix and AgentSuffix surround the SHA-256 in the name of an agent's executable.
	AgentPrefix = "agent-"
	AgentSuffix = ".exe"
	// BlobSuffix follows the SHA-256 in the name of a blob.
	BlobSuffix = ".blob"
	// PartSuffix follows the name of a file that is still on its way.
	PartSuffix = ".part"
)
