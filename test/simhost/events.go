package simhost

import (
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/winch-operator/winch/internal/agent"
)

// LogEvent adds to one of Windows' event logs, which gives the event its number and, if it has none, its time.
func (h *Host) LogEvent(channel string, event agent.Event) {
	h.mu.Lock()
	defer h.unlock()
	h.logEvent(channel, event)
}

// ClearEvents empties an event log, whose numbers then start again.
func (h *Host) ClearEvents(channel string) {
	h.mu.Lock()
	defer h.unlock()
	delete(h.eventLogs, channel)
}

func (h *Host) logEvent(channel string, event agent.Event) {
	log := h.eventLogs[channel]
	if event.Record = 1; len(log) > 0 {
		event.Record += log[len(log)-1].Record
	}
	if event.Time.IsZero() {
		event.Time = time.Now().Add(h.knobs.ClockOffset)
	}
	h.eventLogs[channel] = append(log[max(0, len(log)-journalLimit):], event)
}

// logSystemEvent writes what Windows itself would of something that happened, in the host's own language.
func (h *Host) logSystemEvent(happened Event) {
	const manager, errorLevel, informationLevel = "Service Control Manager", 2, 4
	log := func(provider string, id uint32, level uint8, message string) {
		h.logEvent("System", agent.Event{Provider: provider, ID: id, Level: level, Message: message})
	}
	switch happened.Kind {
	case Booted:
		log("EventLog", 6005, informationLevel, "Der Ereignisprotokolldienst wurde gestartet.")
	case ServiceStarted:
		log(manager, 7036, informationLevel, `Dienst "`+happened.Subject+`" läuft jetzt.`)
	case ServiceStopped:
		log(manager, 7036, informationLevel, `Dienst "`+happened.Subject+`" ist jetzt beendet.`)
	case ServiceFailed:
		log(manager, 7034, errorLevel, `Dienst "`+happened.Subject+`" wurde unerwartet beendet.`)
	}
}

// Events implements agent.Diagnostics.
func (p *Process) Events(channel string, each func(agent.Event) bool) error {
	var log []agent.Event
	err := p.call(func(h *Host) error {
		if channel != "System" && channel != "Application" {
			return fmt.Errorf("event log %s: %w", channel, fs.ErrNotExist)
		}
		log = h.eventLogs[channel]
		return nil
	})
	for _, event := range slices.Backward(log) {
		if !each(event) {
			break
		}
	}
	return err
}
