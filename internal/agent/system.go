// Package agent converges a Windows host to its spec. The same code runs on Windows and on the simulated host.
package agent

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/netip"
	"time"

	"github.com/winch-operator/winch/internal/hostspec"
)

// System is all that the agent can do to a host. Whatever is absent is reported as fs.ErrNotExist.
type System interface {
	Files
	Services
	Network
	Security
	Machine
	Updates
	Diagnostics
}

// Files is the disk. Paths are absolute, with backslashes, and their case does not count.
// A write that finds no space fails with ErrDiskFull.
type Files interface {
	Open(path string) (io.ReadSeekCloser, error)
	// Create truncates. Closing the file flushes it to disk.
	Create(path string) (io.WriteCloser, error)
	Stat(path string) (fs.FileInfo, error)
	ReadDir(path string) ([]fs.DirEntry, error)
	// Rename replaces its target, unless that is a running executable. A file keeps its permissions.
	Rename(from, to string) error
	// Remove takes a file or an empty directory.
	Remove(path string) error
	// Mkdir makes one directory, which only administrators can open from its first instant, or fails with fs.ErrExist.
	Mkdir(path string) error
	// MkdirAll makes a directory and its ancestors with the permissions that they inherit. One that exists is no error.
	MkdirAll(path string) error
	// Protect makes administrators the owner and the only users of a path and of all that inherits from it.
	Protect(path string) error
	// Lock waits until no other process of the agent is at work. The lock ends with its process.
	Lock(ctx context.Context) (unlock func(), err error)
}

// Services is the service manager.
type Services interface {
	Service(name string) (ServiceState, error)
	// ServiceRuns costs less than Service. It is false for one that is absent or cannot be asked.
	ServiceRuns(name string) bool
	// ServicesDescribed names the services whose description starts with prefix.
	ServicesDescribed(prefix string) ([]string, error)
	// PutService creates or redefines a service, and leaves it running or stopped as it is.
	PutService(config ServiceConfig) error
	// StartService returns once the service runs. One that already does is no error.
	StartService(ctx context.Context, name string) error
	// StopService fails while a dependent runs. It returns once the service's process has exited,
	// and ends a process that overstays. One that is already stopped is no error.
	StopService(ctx context.Context, name string) error
	DeleteService(name string) error
	// EndProcesses ends every process of an executable, and waits for them.
	EndProcesses(ctx context.Context, executable string) error
}

// ServiceConfig defines a service that runs as LocalSystem.
type ServiceConfig struct {
	Name        string
	Description string
	Command     []string
	DependsOn   []string
	Environment []string `secret:"true"`
	// Automatic services start at boot and are restarted by Windows when they crash.
	Automatic bool
}

// ServiceState is a service as the service manager has it.
type ServiceState struct {
	ServiceConfig
	Running bool
}

// Network is the Host Networking Service and the way out of the host.
type Network interface {
	HNSNetwork(name string) (HNSNetwork, error)
	// DeleteHNSNetwork takes the network's endpoints with it. The network may stay listed for a while.
	DeleteHNSNetwork(name string) error
	// HostEndpoint finds or creates an endpoint on a network, attaches it to the host and gives its address.
	HostEndpoint(network HNSNetwork, name string) (netip.Addr, error)
	// Reach opens and closes a TCP connection. A name that does not resolve gives a *net.DNSError.
	Reach(ctx context.Context, hostPort string) error
	// Metadata carries requests to the cloud's metadata service, never through a proxy.
	Metadata() http.RoundTripper
	// RestoreMetadataRoute puts back the route to that service which AWS hosts lose with the vSwitch,
	// and again at each boot. One that is there is no error.
	RestoreMetadataRoute(ctx context.Context) error
}

// HNSNetwork is one network of the Host Networking Service. A network that is remade has a new ID.
type HNSNetwork struct {
	ID           string
	Subnet       netip.Prefix
	ManagementIP netip.Addr
}

// Security is the root store, the firewall and Defender.
type Security interface {
	// Roots gives the DER certificates of the machine's root store.
	Roots() ([][]byte, error)
	AddRoot(der []byte) error
	RemoveRoot(der []byte) error
	// OpenPort leaves exactly one rule of that name. ClosePort leaves none.
	OpenPort(ctx context.Context, port hostspec.Port) error
	ClosePort(ctx context.Context, port hostspec.Port) error
	// SetDefenderExclusion adds or removes a process exclusion. Without Defender it does nothing.
	SetDefenderExclusion(ctx context.Context, executable string, excluded bool) error
}

// Machine is the computer as a whole.
type Machine interface {
	Facts() (Facts, error)
	Servicing() (Servicing, error)
	// Executable is the path of the running agent.
	Executable() string
	// SetComputerName takes effect at the next boot.
	SetComputerName(name string) error
	// EnableContainers installs the feature, which may take minutes, and says whether it awaits a restart.
	EnableContainers(ctx context.Context) (restart bool, err error)
	// UnsetMachineVariable removes a variable from the machine's environment. One that is absent is no error.
	UnsetMachineVariable(name string) error
	// RunScript runs a file with Windows PowerShell and gives its exit code. Its output is dropped, as that may quote
	// it. When ctx ends, so does the script with all that it has started.
	RunScript(ctx context.Context, path string) (exitCode uint32, err error)
	// Reboot orders a restart, and may return long before it happens. Ordering it twice is no error.
	Reboot() error
}

// Diagnostics is what reading logs needs besides.
type Diagnostics interface {
	// OpenShared is Open for a file that its owner may write, rename or remove meanwhile. It refuses a link.
	OpenShared(path string) (io.ReadSeekCloser, error)
	// Events goes through one of Windows' event logs, newest first, until each says no.
	Events(channel string, each func(Event) bool) error
}

// Event is an entry of an event log.
type Event struct {
	// Record counts the entries since the log was last cleared.
	Record   uint64
	Time     time.Time
	Level    uint8
	Provider string
	ID       uint32
	// Message is in the host's language.
	Message string
}

// Facts are cheap to read.
type Facts struct {
	BootID string
	// ComputerName is the DNS host name in effect, and NextComputerName the one after the next boot.
	ComputerName, NextComputerName string
	DNSSuffix                      string
	Build, Revision                uint32
	// Architecture is the machine's own, as Go spells it.
	Architecture  string
	Server        bool
	Administrator bool
	SetupComplete bool
	// Containers says that the feature is in effect, not merely installed.
	Containers bool
	FreeBytes  uint64
	Now        time.Time
	Addresses  []netip.Addr
	// DefaultAddress is that of the interface with the best default route.
	DefaultAddress netip.Addr
	// StaticAddresses are those that DHCP did not give.
	StaticAddresses []netip.Addr
	// DeviceLessNICDisabled is the Host Networking Service's setting of that name.
	DeviceLessNICDisabled bool
	// HNSProcess is the process of that service, or 0 while it has none.
	HNSProcess uint32
}

// Servicing is how far Windows is patched, whoever did it. It is dearer to read than the facts.
type Servicing struct {
	// LastUpdate is when the cumulative update that is in effect was installed. It is zero if there is no record of that.
	LastUpdate     time.Time
	RestartPending bool
}

// ErrDiskFull is matched, with errors.Is, by a write that found no space.
var ErrDiskFull = errors.New("the disk is full")
