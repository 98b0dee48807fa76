package agent

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/winch-operator/winch/internal/hostspec"
)

const (
	minRevision2022 = 681

	maxClockSkew = 5 * time.Minute
	reachTimeout = 10 * time.Second
	// spareBytes must stay free once the payload is in place.
	spareBytes = 1 << 30
	// unpackRatio is how much an archive of executables grows.
	unpackRatio = 3
)

// preflight finds why the host cannot take the request's core. A host that is a node already is asked only
// what a change of core can affect.
func (c *command) preflight(ctx context.Context) error {
	first := c.state.Core == nil
	if first {
		if err := errors.Join(c.checkWindows(), c.checkClock()); err != nil {
			return err
		}
	}
	core := c.core()
	if core == nil || !c.isNew(core) {
		return nil
	}
	err := errors.Join(c.checkVXLAN(core), c.checkForeignServices(core), c.checkPlanted(core), c.checkAddress(core), c.checkSpace(core, first))
	if err != nil || !first {
		return err
	}
	if _, err := c.nodeFor(ctx, core); err != nil {
		return err
	}
	return c.checkAPIServer(ctx, core.Needs.APIServer)
}

func (h *host) checkWindows() error {
	const supported = "use Windows Server 2019, 2022 or 2025 on x86-64"
	switch f := h.facts; {
	case !f.SetupComplete:
		return problem(hostspec.WindowsSetupRunning, "Windows setup has not finished; Winch goes on when it has")
	case f.Architecture != "amd64":
		return problem(hostspec.UnsupportedWindows, "the host's architecture is %s: %s", f.Architecture, supported)
	case !f.Server:
		return problem(hostspec.UnsupportedWindows, "the host runs a desktop edition of Windows: %s", supported)
	case f.Build != hostspec.Build2019 && f.Build != hostspec.Build2022 && f.Build < hostspec.Build2025:
		return problem(hostspec.UnsupportedWindows, "the host runs Windows build %d: %s", f.Build, supported)
	case f.Build == hostspec.Build2022 && f.Revision < minRevision2022:
		return problem(hostspec.UnsupportedWindows, "the host runs Windows build %d.%d: install updates up to %d.%d (KB5012637) or later",
			f.Build, f.Revision, hostspec.Build2022, minRevision2022)
	}
	return nil
}

func (c *command) checkClock() error {
	if c.request.Now.IsZero() || c.arrived.Sub(c.request.Now).Abs() <= maxClockSkew {
		return nil
	}
	return problem(hostspec.ClockSkew, "the host's clock is about %s off the cluster's, and certificates allow %s: set its time, time zone and time source",
		c.arrived.Sub(c.request.Now).Abs().Round(time.Minute), maxClockSkew)
}

func (h *host) checkVXLAN(core *hostspec.Core) error {
	if core.Needs.VXLANPort == 0 || h.facts.Build != hostspec.Build2019 {
		return nil
	}
	return problem(hostspec.VXLANPortUnsupported, "the cluster uses VXLAN port %d, which Windows Server 2019 cannot: use Windows Server 2022 or later",
		core.Needs.VXLANPort)
}

// checkForeignServices keeps the agent from taking over, and later deleting, a service of the host's owner.
func (h *host) checkForeignServices(core *hostspec.Core) error {
	applied := desired{core: orEmpty(h.state.Core)}
	for _, service := range core.Services {
		actual, found, err := h.lookup(service.Name)
		if err != nil {
			return err
		}
		if _, ours := applied.service(service.Name); ours || !found || strings.HasPrefix(actual.Description, mark) {
			continue
		}
		kind := hostspec.ApplyFailed
		if service.Name == containerdService {
			kind = hostspec.ForeignContainerd
		}
		return problem(kind, "the host has a %s service that Winch did not install: uninstall it", service.Name)
	}
	return nil
}

// checkPlanted looks, on a host that is no node yet, for what Windows would load into a service from beside its
// program. Any user may create those directories first, and the services run as SYSTEM.
func (h *host) checkPlanted(core *hostspec.Core) error {
	if len(h.nodeServices) > 0 {
		return nil
	}
	for _, dir := range programDirectories(core) {
		for _, name := range h.list(dir) {
			if slices.Contains([]string{".dll", ".local", ".manifest"}, strings.ToLower(path.Ext(name))) {
				return problem(hostspec.ApplyFailed, "Windows could load %s into the node's services, and any user may have put it there: move it away", join(dir, name))
			}
		}
	}
	return nil
}

func (h *host) checkAddress(core *hostspec.Core) error {
	if address, _ := netip.ParseAddr(core.NodeIP); core.NodeIP == "" || slices.Contains(h.facts.Addresses, address) {
		return nil
	}
	return problem(hostspec.AddressNotOnHost, "%s is not an address of the host, which has %v: list it by one of those, not through NAT",
		core.NodeIP, h.facts.Addresses)
}

func (c *command) checkSpace(core *hostspec.Core, first bool) error {
	var need uint64
	for _, file := range blobFiles(core) {
		if c.holds(file) {
			continue
		}
		unpacked := uint64(file.Blob.Size)
		if file.Blob.Archive {
			unpacked *= unpackRatio
		}
		need += 2 * unpacked // Once in the store, once in place.
	}
	if need == 0 && !first || c.facts.FreeBytes >= need+spareBytes {
		return nil
	}
	return problem(hostspec.DiskFull, "C: has too little free space: free some, or enlarge the disk, until it has %d MiB", (need+spareBytes)>>20+1)
}

func (h *host) checkAPIServer(ctx context.Context, hostPort string) error {
	if hostPort == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	var unresolved *net.DNSError
	switch err := h.sys.Reach(ctx, hostPort); {
	case errors.As(err, &unresolved):
		return problem(hostspec.APIServerUnreachable, "the host cannot resolve the API server's internal name in %s: add that record to its DNS server", hostPort)
	case err != nil:
		return problem(hostspec.APIServerUnreachable, "the host cannot connect to the API server at %s: check its routes and firewalls (%w)", hostPort, err)
	}
	return nil
}
