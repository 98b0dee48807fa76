package agent

import "github.com/winch-operator/winch/internal/hostspec"

// previous is a core that the host can go back to, and the node that it was then. Its blobs stay in the store.
type previous struct {
	Core hostspec.Core `json:"core"`
	Node node          `json:"node"`
}

// wayBack gives the previous core, unless the request says that it is no longer needed.
func (c *command) wayBack() *previous {
	if proved := c.request.Proved; proved != "" && proved == orEmpty(c.state.Core).Revision {
		return nil
	}
	return c.state.Previous
}

// previousAfter gives what the host must keep once it has accepted core. One that it keeps already is the better:
// the applied core has not been proved.
func (c *command) previousAfter(core *hostspec.Core) (*previous, error) {
	applied := c.state.Core
	switch {
	case c.request.GoBack || applied == nil || c.upstream:
		return nil, nil
	case c.state.Previous != nil || applied.Revision == core.Revision:
		return c.state.Previous, nil
	}
	for _, file := range blobFiles(applied) {
		if err := c.storeFromPlace(file); err != nil {
			return nil, err
		}
	}
	return &previous{Core: *applied, Node: c.state.Node}, nil
}
