package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"slices"

	"github.com/winch-operator/winch/internal/hostspec"
)

func (c *command) plan(ctx context.Context) (hostspec.Status, error) {
	refusal := c.preflight(ctx)
	if refusal != nil && !c.installed {
		return hostspec.Status{}, refusal
	}
	status, err := c.report(ctx)
	return status, errors.Join(refusal, err)
}

// report measures the host against the request. It changes nothing.
func (c *command) report(ctx context.Context) (status hostspec.Status, err error) {
	run, err := c.readPatch()
	if status.Patch = run.PatchStatus; err != nil {
		return status, err
	}
	if !c.agentCurrent() {
		status.Live = append(status.Live, hostspec.Change{Kind: hostspec.InstallAgent})
	}
	if c.lostCertificate() {
		status.Live = append(status.Live, hostspec.Change{Kind: hostspec.RenewIdentity})
	}
	if core := c.core(); core != nil {
		if err := c.reportCore(ctx, core, &status); err != nil {
			return status, err
		}
	}

	rehearsal := c.newPass(c.state.Core, c.live())
	rehearsal.dry, rehearsal.hold = true, c.request.Hold
	err = rehearsal.run(ctx)
	needed, spared := rehearsal.crashLoop()
	if spared != nil {
		status.Ailing = hostspec.Text(spared.Error())
	}
	// The failure of the core that the host is to leave is no news, and must not stand in the way back.
	if leaving := c.request.GoBack && c.wayBack() != nil; !leaving {
		err = errors.Join(err, needed, c.setupFailure())
	}
	status.Live = append(status.Live, rehearsal.changes...)
	if len(status.Live) == 0 && !sameWhenStored(c.live(), c.state.Live) {
		// The host meets them already, but the service would go on holding it to the old ones.
		status.Live = append(status.Live, hostspec.Change{Kind: hostspec.RecordSettings})
	}
	status.NeedsCertificate = rehearsal.needsCertificate
	if len(status.Live) == 0 {
		status.WaitingAt = rehearsal.waitingAt
	}
	return status, err
}

func (c *command) reportCore(ctx context.Context, core *hostspec.Core, status *hostspec.Status) error {
	node, err := c.nodeFor(ctx, core)
	if err != nil {
		return err
	}
	status.Identity.NodeName = node.Name
	status.RebootNeeded = c.awaitsRestart(core)
	status.Disruptive = slices.Concat(c.machineChanges(core), c.setupChanges(core), c.disruptions(core, node))

	uploaded := false
	for _, file := range blobFiles(core) {
		switch hash := file.Blob.SHA256; {
		case c.holds(file):
		case c.exists(c.inbox.blob(hash)):
			uploaded = true
		case !slices.Contains(status.MissingBlobs, hash):
			status.MissingBlobs = append(status.MissingBlobs, hash)
		}
	}
	if uploaded {
		status.Live = append(status.Live, hostspec.Change{Kind: hostspec.StageFiles})
	}
	if c.isNew(core) && !c.request.StageOnly && len(status.Disruptive)+len(status.MissingBlobs) == 0 {
		status.Live = append(status.Live, hostspec.Change{Kind: hostspec.AcceptCore})
	}
	return nil
}

// sameWhenStored takes an empty list and none for the same, as the state file does.
func sameWhenStored(a, b hostspec.Live) bool {
	first, _ := json.Marshal(a) // Text, bytes and flags always encode.
	second, _ := json.Marshal(b)
	return bytes.Equal(first, second)
}

// isNew says that core is not the one that the host has applied.
func (h *host) isNew(core *hostspec.Core) bool {
	return h.upstream || !reflect.DeepEqual(core, h.state.Core)
}
