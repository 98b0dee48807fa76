package simhost

import (
	"time"

	"github.com/winch-operator/winch/internal/agent"
)

// imageAge is how long before a host's first boot its image was last updated.
const imageAge = 10 * 24 * time.Hour

// servicing is the state of the component store.
type servicing struct {
	lastUpdate     time.Time
	restartPending bool
	revisionsAdded uint32
	updates        []*update
	updateHistory  []agent.UpdateResult
}

// Servicing implements agent.Machine.
func (p *Process) Servicing() (servicing agent.Servicing, err error) {
	err = p.call(func(h *Host) error {
		servicing = agent.Servicing{LastUpdate: h.lastUpdate, RestartPending: h.restartPending || h.containers != h.containersInstalled}
		return nil
	})
	return servicing, err
}

// PendRestart leaves a restart pending, as an update does that something other than Winch has installed.
func (h *Host) PendRestart() {
	h.mu.Lock()
	defer h.unlock()
	h.restartPending = true
}
