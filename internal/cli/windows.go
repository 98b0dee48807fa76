package cli

import (
	"time"

	"github.com/winch-operator/winch/internal/hostspec"
)

// windowsView is a host's operating system. It is empty until the host has reported.
type windowsView struct {
	Release        string    `json:"release"`
	PatchLevel     string    `json:"patchLevel"`
	LastUpdate     time.Time `json:"lastUpdate,omitzero"`
	RestartPending bool      `json:"restartPending"`
}

func viewWindows(windows hostspec.Windows) windowsView {
	if !windows.Known() {
		return windowsView{}
	}
	return windowsView{windows.Release(), windows.PatchLevel(), windows.LastUpdate, windows.RestartPending}
}

func (w windowsView) lastUpdate() string {
	if w.LastUpdate.IsZero() {
		return ""
	}
	return w.LastUpdate.UTC().Format(time.DateOnly)
}

func (w windowsView) restart() string {
	switch {
	case w.Release == "":
		return ""
	case w.RestartPending:
		return "pending"
	default:
		return "no"
	}
}
