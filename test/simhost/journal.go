package simhost

import (
	"slices"
	"time"
)

// Event is one thing that happened on a host.
type Event struct {
	Time time.Time
	Kind EventKind
	// Subject is the service, path, network, command line or user.
	Subject string
	// Detail is the cause of a failure, or the fingerprint of a login's key.
	Detail string
	// Bytes is the size of a written file.
	Bytes int64
}

// EventKind says what happened.
type EventKind string

// The kinds of event.
const (
	Booted        EventKind = "Booted"
	BootFailed    EventKind = "BootFailed"
	RebootOrdered EventKind = "RebootOrdered"
	WentDown      EventKind = "WentDown"
	Reimaged      EventKind = "Reimaged"

	LoggedIn       EventKind = "LoggedIn"
	LoginRefused   EventKind = "LoginRefused"
	CommandStarted EventKind = "CommandStarted"
	CommandRefused EventKind = "CommandRefused"

	ServiceDefined EventKind = "ServiceDefined"
	ServiceStarted EventKind = "ServiceStarted"
	// ServiceStopped is an order to stop a running service. ServiceFailed is a crash or a failure to start.
	ServiceStopped EventKind = "ServiceStopped"
	ServiceFailed  EventKind = "ServiceFailed"
	ServiceDeleted EventKind = "ServiceDeleted"
	ProcessEnded   EventKind = "ProcessEnded"

	// UploadStarted is a file opened for writing over SFTP.
	UploadStarted EventKind = "UploadStarted"
	// FileUploaded is a file written over SFTP, and FileWritten one written by a process.
	FileUploaded EventKind = "FileUploaded"
	FileWritten  EventKind = "FileWritten"
	// FileRenamed has the new path as its subject, and the old one as its detail.
	FileRenamed EventKind = "FileRenamed"
	FileRemoved EventKind = "FileRemoved"

	NetworkCreated  EventKind = "NetworkCreated"
	NetworkDeleted  EventKind = "NetworkDeleted"
	EndpointCreated EventKind = "EndpointCreated"

	// The subject of these is a pod's namespace/name. PodFailed comes once for a pod, however often it is tried.
	PodStarted     EventKind = "PodStarted"
	PodFailed      EventKind = "PodFailed"
	PodLostNetwork EventKind = "PodLostNetwork"
	PodEnded       EventKind = "PodEnded"

	// SettingChanged covers the name, the feature, variables, roots, the firewall and Defender.
	SettingChanged EventKind = "SettingChanged"
)

// journalLimit is how many of the latest events a host is sure to remember.
const journalLimit = 5000

// Journal gives the latest events of the given kinds, or of all kinds, oldest first.
func (h *Host) Journal(kinds ...EventKind) []Event {
	h.mu.Lock()
	defer h.unlock()
	return slices.DeleteFunc(slices.Clone(h.journal), func(e Event) bool {
		return len(kinds) > 0 && !slices.Contains(kinds, e.Kind)
	})
}

func (h *Host) record(event Event) {
	event.Time = time.Now()
	if len(h.journal) == 2*journalLimit {
		h.journal = slices.Delete(h.journal, 0, journalLimit)
	}
	h.journal = append(h.journal, event)
	h.logSystemEvent(event)
	h.tellWatchers(event)
	if h.config.Observe != nil {
		h.unannounced = append(h.unannounced, event)
	}
	h.notify()
}

func (h *Host) notify() {
	if h.changed != nil {
		close(h.changed)
		h.changed = nil
	}
}

// unlock releases the host and only then tells the observer, who may want to look at it.
func (h *Host) unlock() {
	events := h.unannounced
	h.unannounced = nil
	h.mu.Unlock()
	for _, event := range events {
		h.config.Observe(event)
	}
}
