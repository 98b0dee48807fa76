package simhost

import (
	"crypto/rand"
	"errors"
	"maps"
	"net"
	"time"
)

// boot is what a host has only while it is on.
type boot struct {
	id        string
	listener  net.Listener
	links     map[*link]bool
	processes map[*Process]bool
	// variables are the machine's as they were at boot, which is when the service manager reads them.
	variables    map[string]string
	sandboxes    map[string]sandbox
	watches      []watch
	manager      *Process
	lockHolder   *Process
	hnsCrashes   uint32
	shuttingDown bool
	// wireBusyUntil is when the bytes received so far would have arrived over the simulated link.
	wireBusyUntil time.Time
}

// Off cuts the power. Files that were still being written lose their content.
func (h *Host) Off() {
	h.mu.Lock()
	defer h.unlock()
	h.stop()
}

// On boots at once a host that is off.
func (h *Host) On() error {
	h.mu.Lock()
	defer h.unlock()
	return h.powerOn()
}

// Reboot restarts the host unasked, as Windows Update does.
func (h *Host) Reboot() {
	h.mu.Lock()
	defer h.unlock()
	if h.boot != nil {
		h.restart()
	}
}

// Reimage boots the host from a blank disk, with a new host key. Its totals and journal go on.
func (h *Host) Reimage() error {
	h.mu.Lock()
	defer h.unlock()
	h.stop()
	h.install()
	h.record(Event{Kind: Reimaged})
	return h.powerOn()
}

// Reboot orders a restart. Without a ShutdownDelay, the caller is dead by the time it returns.
func (p *Process) Reboot() error {
	return p.call(func(h *Host) error {
		if h.boot.shuttingDown {
			return nil
		}
		h.boot.shuttingDown = true
		h.record(Event{Kind: RebootOrdered})
		h.after(h.knobs.ShutdownDelay, h.restart)
		return nil
	})
}

func (h *Host) restart() {
	h.totals.Reboots++
	h.stop()
	h.after(h.knobs.RebootTime, func() {
		if err := h.powerOn(); err != nil {
			h.record(Event{Kind: BootFailed, Detail: err.Error()})
		}
	})
}

func (h *Host) powerOn() error {
	if h.closed {
		return errors.New("the host no longer exists")
	}
	if h.boot != nil {
		return nil
	}
	listener, err := net.Listen("tcp", h.config.Address.String())
	if err == nil {
		h.start(listener)
	}
	return err
}

func (h *Host) start(listener net.Listener) {
	h.epoch++
	h.boot = &boot{
		id:        rand.Text(),
		listener:  listener,
		links:     map[*link]bool{},
		processes: map[*Process]bool{},
		sandboxes: map[string]sandbox{},
		variables: maps.Clone(h.variables),
	}
	h.name, h.domain, h.containers = h.nextName, h.nextDomain, h.containersInstalled
	h.finishUpdates()
	// A route that a program added ends with its boot, and AWS's own does not cover the vSwitch.
	h.metadataRouteLost = h.config.Cloud == AWS && h.hasSwitch()
	if h.knobs.BootKeys != nil {
		h.resetKeys(h.knobs.BootKeys)
	}
	h.record(Event{Kind: Booted, Subject: h.boot.id})
	h.boot.manager = h.spawn(`C:\Windows\System32\services.exe`)
	for _, s := range h.services {
		h.startAutomatically(s)
	}
	go h.accept(h.boot)
}

func (h *Host) stop() {
	h.epoch++
	if h.boot == nil {
		return
	}
	stopListening(h.boot.listener)
	h.cutLinks()
	for p := range h.boot.processes {
		p.stopping = true
		for open := range p.handles {
			open.loseUnflushed()
		}
	}
	for p := range h.boot.processes {
		p.end(ErrKilled)
	}
	maps.DeleteFunc(h.networks, func(_ string, n *network) bool { return !n.persistent || n.deleted })
	h.boot = nil
	h.record(Event{Kind: WentDown})
}

// after acts, with the host locked, once a delay has passed with no change of power.
func (h *Host) after(delay time.Duration, act func()) {
	if delay <= 0 {
		act()
		return
	}
	epoch := h.epoch
	time.AfterFunc(delay, func() {
		h.mu.Lock()
		defer h.unlock()
		if h.epoch == epoch {
			act()
		}
	})
}
