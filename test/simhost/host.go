// Package simhost is a Windows Server host in memory, behind real SSH and SFTP on a loopback address.
// It acts only on what was really delivered to it, and shares no constants with the code under test.
package simhost

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/winch-operator/winch/internal/agent"
)

// Config is a host as its image and its cloud make it. The zero value is a stock Server 2022.
type Config struct {
	// Address is where sshd listens. Without an IP it is a random 127.x address, and port 0 picks a free port.
	Address netip.AddrPort
	// Name is the computer name, by default a random one as Windows setup gives.
	Name      string
	DNSSuffix string
	// User is the one account that may log in, by default Administrator.
	User           string
	AuthorizedKeys []string
	// PowerShell makes that the default shell in place of cmd.
	PowerShell bool
	// Containers says that the image already has the feature.
	Containers bool
	Cloud      Cloud
	// CloudHostname is the instance's name in the cloud's metadata.
	CloudHostname string
	// APIServer, when set, is the only host:port that the host can reach.
	APIServer string
	Agent     Agent
	// Programs holds the behaviour of stand-in executables, by Executable.Name. Any other just stays running.
	Programs map[string]Program
	Knobs    Knobs
	// Observe hears of each event as it happens. It may be called from several goroutines, and may use the host.
	Observe func(Event)
}

// Host is one machine. Its methods are the view from outside: they need no power and obey no file lock.
type Host struct {
	config   Config
	programs sync.WaitGroup

	mu          sync.Mutex
	knobs       Knobs
	totals      Totals
	journal     []Event
	eventLogs   map[string][]agent.Event
	unannounced []Event
	changed     chan struct{}
	exposures   []*exposure
	installation
	boot *boot
	// epoch counts changes of power, so that a timer set before one does nothing after it.
	epoch  int
	closed bool
}

// installation is what survives a restart and is lost with a reimage.
type installation struct {
	hostKey            ssh.Signer
	disk               disk
	domain, nextDomain string
	// scriptsRun are the texts of the scripts that it has run, and images those that it has pulled.
	scriptsRun, images              []string
	name, nextName                  string
	containers, containersInstalled bool
	services                        map[string]*service
	variables                       map[string]string
	roots                           [][]byte
	firewall                        map[string]uint16
	exclusions                      map[string]bool
	networks                        map[string]*network
	metadataRouteLost               bool
	servicing
}

// New makes a host and turns it on.
func New(config Config) (*Host, error) {
	if !config.Address.Addr().IsValid() {
		random := [4]byte{127, byte(128 + rand.N(127)), byte(rand.N(256)), byte(1 + rand.N(254))}
		config.Address = netip.AddrPortFrom(netip.AddrFrom4(random), config.Address.Port())
	}
	if !config.Address.Addr().IsLoopback() {
		return nil, fmt.Errorf("a simulated host needs a loopback address, not %s", config.Address.Addr())
	}
	config.User = cmp.Or(config.User, "Administrator")
	config.Name = cmp.Or(config.Name, fmt.Sprintf("WIN-%011X", rand.N(uint64(1)<<44)))

	listener, err := net.Listen("tcp", config.Address.String())
	if err != nil {
		return nil, err
	}
	config.Address = netip.AddrPortFrom(config.Address.Addr(), listener.Addr().(*net.TCPAddr).AddrPort().Port())
	h := &Host{config: config, knobs: config.Knobs}
	h.mu.Lock()
	defer h.unlock()
	h.install()
	h.start(listener)
	return h, nil
}

func (h *Host) install() {
	h.eventLogs = map[string][]agent.Event{}
	// Neither call can fail for an Ed25519 key from the system's randomness.
	_, key, _ := ed25519.GenerateKey(nil)
	hostKey, _ := ssh.NewSignerFromKey(key)
	h.installation = installation{
		hostKey:    hostKey,
		disk:       newDisk(h.Home()),
		name:       h.config.Name,
		nextName:   h.config.Name,
		containers: h.config.Containers, containersInstalled: h.config.Containers,
		services:   map[string]*service{},
		variables:  map[string]string{},
		firewall:   map[string]uint16{},
		exclusions: map[string]bool{},
		networks:   map[string]*network{},
	}
	h.servicing = servicing{lastUpdate: time.Now().Add(-imageAge), updates: []*update{definitions()}}
	h.resetKeys(h.config.AuthorizedKeys)
}

// Close turns the host off for good and waits for its programs to return.
func (h *Host) Close() {
	h.mu.Lock()
	h.closed = true
	h.stop()
	h.unlock()
	h.programs.Wait()
}

// Address is where sshd listens.
func (h *Host) Address() netip.AddrPort { return h.config.Address }

// User is the account that may log in.
func (h *Host) User() string { return h.config.User }

// Home is that account's directory.
func (h *Host) Home() string {
	_, account := splitLogin(h.config.User)
	return `C:\Users\` + account
}

// HostKey is the key that sshd offers.
func (h *Host) HostKey() ssh.PublicKey {
	h.mu.Lock()
	defer h.unlock()
	return h.hostKey.PublicKey()
}

// Changed is closed at the next event on the host.
func (h *Host) Changed() <-chan struct{} {
	h.mu.Lock()
	defer h.unlock()
	if h.changed == nil {
		h.changed = make(chan struct{})
	}
	return h.changed
}

// Await asks done at once and again after each event, until it says yes or the context ends.
func (h *Host) Await(ctx context.Context, done func() bool) error {
	for {
		changed := h.Changed()
		if done() {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// fold gives the form in which Windows compares names.
func fold(name string) string { return strings.ToLower(name) }
