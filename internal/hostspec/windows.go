package hostspec

import (
	"fmt"
	"time"
)

// The builds of the releases of Windows Server that can be nodes.
const (
	Build2019 = 17763
	Build2022 = 20348
	Build2025 = 26100
)

// Windows is a host's operating system, and how far it is patched. Its zero value says that this is not known.
type Windows struct {
	// Build names the release, and Revision grows with each cumulative update.
	Build    uint32 `json:"build"`
	Revision uint32 `json:"revision"`
	// LastUpdate is when that update was installed. It is zero if Windows has no record of one.
	LastUpdate time.Time `json:"lastUpdate,omitzero"`
	// RestartPending says that an update or a feature awaits a restart.
	RestartPending bool `json:"restartPending,omitempty"`
}

// Known reports whether the host has said what it runs.
func (w Windows) Known() bool { return w.Build != 0 }

// Release gives the year in the release's name, or the build of one that this version does not know.
func (w Windows) Release() string {
	if year, known := map[uint32]string{Build2019: "2019", Build2022: "2022", Build2025: "2025"}[w.Build]; known {
		return year
	}
	return fmt.Sprint(w.Build)
}

// PatchLevel is written as in Microsoft's release notes.
func (w Windows) PatchLevel() string { return fmt.Sprintf("%d.%d", w.Build, w.Revision) }
