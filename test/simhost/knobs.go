package simhost

import (
	"net/netip"
	"time"

	"github.com/winch-operator/winch/internal/agent"
)

// Knobs make a host slow, odd or faulty. The zero value is a healthy host on which nothing takes time.
type Knobs struct {
	// ShutdownDelay is how long the host goes on answering after a restart is ordered.
	ShutdownDelay time.Duration
	// RebootTime is how long it then refuses connections.
	RebootTime time.Duration
	// FeatureTime is how long the Containers feature takes to install.
	FeatureTime time.Duration
	// FeatureShowsEarly makes it look as if it were in effect as soon as it is installed.
	FeatureShowsEarly bool
	// DownloadTime and InstallTime are how long Windows Update takes over a batch. Zero also ends one under way.
	DownloadTime, InstallTime time.Duration
	// These fail an online search, a download, an install, and the part of an install that is done at boot.
	SearchError, DownloadError, InstallError, RollbackError agent.UpdateCode
	// InstallerBusy has Windows' installer at work for longer than any caller waits, so that an install times out at once.
	InstallerBusy bool
	// UpdateServiceDisabled fails every call of Windows Update.
	UpdateServiceDisabled bool
	// BootKeys, when set, replace the authorized keys at each boot, as persistent user data does on AWS.
	BootKeys []string

	// Build and Revision default to those of a patched Server 2022, and Architecture to amd64.
	Build, Revision  uint32
	Architecture     string
	Workstation      bool
	SetupRunning     bool
	NotAdministrator bool
	ClockOffset      time.Duration
	// OtherAddress, when set, is a second address of the host, and holds the default route.
	OtherAddress netip.Addr
	// StaticAddress says that DHCP did not give the host its address. DeviceLessNICDisabled is the setting of HNS.
	StaticAddress, DeviceLessNICDisabled bool
	// APIUnresolvable and APIUnreachable fail the lookup of the API server, and the connection to it.
	APIUnresolvable, APIUnreachable bool

	RefuseLoginsUntil time.Time
	// Silent makes sshd accept new connections and never say a word.
	Silent    bool
	RoundTrip time.Duration
	// BitsPerSecond bounds what the host receives, over all its connections.
	BitsPerSecond int64
	// Reply replaces the output of every command, which then does not run.
	Reply Reply

	// CutAfterBytes and HangAfterBytes count received bytes down, and act once as they reach zero:
	// the connection is reset, or goes silent for good.
	CutAfterBytes, HangAfterBytes int64
	// KillAgentAfterCalls kills the next command once it has made that many system calls, and is then cleared.
	KillAgentAfterCalls int

	// EndpointFailures counts down the attempts to create an HNS endpoint that fail.
	EndpointFailures int
	// NetworkLinger is how long a deleted HNS network stays listed.
	NetworkLinger time.Duration
	// ProcessLinger is how long a process holds its executable after its service shows as stopped.
	ProcessLinger time.Duration
	// SlowImages are not pulled for as long as they are listed.
	SlowImages []string
	// FailingServices exit as soon as they are started.
	FailingServices []string

	// SandboxImageUnpullable has containerd fail to pull the image that every pod needs.
	SandboxImageUnpullable bool
	// RefusePods has the kubelet reject each new pod, as one does that is full.
	RefusePods bool
}

// SlowLink is a value for BitsPerSecond at which an upload crawls.
const SlowLink = 1 << 20

// Reply is a way for a host to answer nonsense.
type Reply string

// The replies of a host that has lost its mind.
const (
	GarbageReply Reply = "Garbage"
	EndlessReply Reply = "Endless"
)

// Tune changes the knobs of a running host. The function must not use the host.
func (h *Host) Tune(change func(*Knobs)) {
	h.mu.Lock()
	defer h.unlock()
	change(&h.knobs)
	h.notify()
}

// Knobs are the host's as they now stand.
func (h *Host) Knobs() Knobs {
	h.mu.Lock()
	defer h.unlock()
	return h.knobs
}
