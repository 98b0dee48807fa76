package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/winch-operator/winch/internal/hostspec"
)

// patchFile passes orders from commands to the service, and its progress back. It is apart from the state, whose
// every change sets off a thorough pass.
const patchFile = stateDir + `\patch.json`

// batchLife is how long a batch waits for its turn before the server is asked whether it still offers it. It is longer
// than a download may take.
const batchLife = 6 * time.Hour

// patchRun is all that is stored of a run.
type patchRun struct {
	hostspec.PatchStatus
	// Boot is the one in which the stage began.
	Boot string `json:"boot,omitempty"`
	// Batches counts those that had their turn, and Tries the starts of the installer for this one.
	Batches int `json:"batches,omitempty"`
	Tries   int `json:"tries,omitempty"`
	// Complete says that the installer ran to its end.
	Complete bool `json:"complete,omitempty"`
	// Taken has the IDs of the batch's updates that the installer then said it had installed.
	Taken []string `json:"taken,omitempty"`
	// Expires is when a batch that is still waiting for the order is given up.
	Expires time.Time `json:"expires,omitzero"`
	// Done has the IDs of the updates that were installed.
	Done []string `json:"done,omitempty"`
	// StalledSince is when the obstacle was first met.
	StalledSince time.Time `json:"stalledSince,omitzero"`
}

// during gives the run as it stands in a boot. An order to install ends with its boot, since the node may have been
// opened meanwhile, and a download is no longer known to be needed. Nor is one that has expired.
func (r patchRun) during(boot string, now time.Time) patchRun {
	switch {
	case r.Stage == hostspec.Downloaded && r.Boot == boot && now.After(r.Expires):
		// The search waits for an order, as the request may have been withdrawn.
		r.Stage, r.Batch, r.Updates, r.Stalled = hostspec.Searching, "", nil, true
	case r.Boot == boot:
	case r.Failure != "":
		r.Stage = hostspec.Ended
	case r.Stage == hostspec.RestartDue, r.Stage == hostspec.Installing:
		r.Stage = hostspec.Verifying
	case r.Stage == hostspec.Downloaded:
		r.Stage, r.Batch, r.Updates = hostspec.Searching, "", nil
	}
	r.Boot = boot
	return r
}

// readPatch takes a damaged file for none. The run then starts over, and Windows itself knows what is installed.
func (h *host) readPatch() (run patchRun, err error) {
	data, err := h.read(patchFile, hostspec.MaxReplyBytes)
	switch {
	case !h.trusted, errors.Is(err, fs.ErrNotExist), errors.Is(err, errTooLong):
		return patchRun{}, nil
	case err != nil:
		return patchRun{}, wrap("reading "+patchFile, err)
	case json.Unmarshal(data, &run) == nil:
		return run.during(h.facts.BootID, h.facts.Now), nil
	default:
		return patchRun{}, nil
	}
}

func (h *host) writePatch(run patchRun) error {
	data, err := json.Marshal(run)
	if err == nil {
		_, err = h.write(patchFile, bytes.NewReader(data), "")
	}
	return wrap("saving "+patchFile, err)
}

// patchStamp changes with the file. It needs no lock, as it does not open it.
func (h *host) patchStamp() string {
	info, err := h.sys.Stat(patchFile)
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
}

// orderPatch hands the request's order to the service.
func (c *command) orderPatch() (patchRun, error) {
	run, err := c.readPatch()
	switch order := c.request.Patch; {
	case err != nil, !c.trusted, run.Stage == hostspec.Installing:
		return run, err
	case run.Run != order.Run:
		run = patchRun{PatchStatus: hostspec.PatchStatus{Run: order.Run, Stage: hostspec.Searching}, Boot: c.facts.BootID}
	case run.Stalled:
		run.Stalled = false
	case run.Stage == hostspec.Downloaded && run.Batch == order.Install && c.request.Drained:
		run.Stage = hostspec.Installing
	default:
		return run, nil
	}
	return run, c.writePatch(run)
}

// followPatch waits until the service has left the stage that it was at, or patience ends, and then measures the host.
func (c *command) followPatch(ctx context.Context, from hostspec.PatchStatus) (status hostspec.Status, err error) {
	deadline := time.Now().Add(c.request.Patience)
	for waiting := true; waiting && err == nil; {
		stamp := c.patchStamp()
		err = c.locked(ctx, func() error {
			run, err := c.readPatch()
			if waiting = run.Working() && run.Stage == from.Stage && time.Now().Before(deadline); waiting || err != nil {
				return err
			}
			if err = c.open(); err == nil {
				status, err = c.plan(ctx)
			}
			return err
		})
		if waiting {
			poll(ctx, time.Until(deadline), func() bool { return c.patchStamp() != stamp })
		}
	}
	return status, err
}
