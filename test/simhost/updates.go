package simhost

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/winch-operator/winch/internal/agent"
	"github.com/winch-operator/winch/internal/hostspec"
)

// The subject of these is the titles of the updates.
const (
	DownloadStarted EventKind = "DownloadStarted"
	InstallStarted  EventKind = "InstallStarted"
)

// revisionStep is what each update adds to the patch level.
const revisionStep = 100

type updateState int

const (
	// offered is on the server only, and found is known to the host.
	offered updateState = iota
	found
	downloaded
	// staged awaits a restart, and still counts as not installed.
	staged
	installed
)

type update struct {
	agent.Update
	state updateState
	// withdrawn is off the server. The host forgets it at its next online search.
	withdrawn bool
}

func (u *update) lacking() bool { return u.state != offered && u.state != installed }

// definitions are on offer on every host at all times, and are no security update.
func definitions() *update {
	return &update{Update: agent.Update{
		Update:     hostspec.Update{ID: "defe17de-0000-4000-8000-000000000000", Title: "Security Intelligence Update for Microsoft Defender Antivirus - KB2267602"},
		Categories: []string{"e0789628-ce08-4437-be74-2495b842f43b"},
	}}
}

// OfferUpdate gives the update server one more security update, which needs a restart. Each host's first is the same
// update, and so on.
func (h *Host) OfferUpdate(edits ...func(*agent.Update)) {
	h.mu.Lock()
	defer h.unlock()
	n := len(h.updates)
	next := &update{Update: agent.Update{
		Update:     hostspec.Update{ID: fmt.Sprintf("5ec00000-0000-4000-8000-%012d", n), Title: fmt.Sprintf("Cumulative Update for Windows Server (KB%d)", 5090000+n)},
		Categories: []string{"71718f13-7324-4b0f-8f9e-2ca9dc978e53", "0FA1201D-4330-4FA8-8AE9-B877473B6441"},
	}}
	for _, edit := range edits {
		edit(&next.Update)
	}
	h.updates = append(h.updates, next)
}

// WithdrawUpdate takes the nth update that was offered off the server, as when it is superseded or declined.
func (h *Host) WithdrawUpdate(n int) {
	h.mu.Lock()
	defer h.unlock()
	h.updates[n].withdrawn = true
}

// ScanForUpdates is the online search that Windows makes by itself about once a day.
func (h *Host) ScanForUpdates() {
	h.mu.Lock()
	defer h.unlock()
	h.scan()
}

func (h *Host) scan() {
	for _, u := range h.updates {
		if u.state = max(u.state, found); u.withdrawn && u.state < staged {
			u.state = offered
		}
	}
}

// callUpdates refuses a command of the agent, since that runs under a network logon.
func (p *Process) callUpdates(ctx context.Context, act func(h *Host) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if p.Image.Name == agentName && p.service == nil {
		return agent.UpdateCode(0x80070005)
	}
	return p.call(func(h *Host) error {
		if h.knobs.UpdateServiceDisabled {
			return agent.UpdateCode(0x80070422)
		}
		return act(h)
	})
}

// SearchUpdates implements agent.Updates.
func (p *Process) SearchUpdates(ctx context.Context, online bool) (lacking []agent.Update, err error) {
	err = p.callUpdates(ctx, func(h *Host) error {
		if online && h.knobs.SearchError != 0 {
			return h.knobs.SearchError
		}
		if online {
			h.scan()
		}
		for _, u := range h.updates {
			if u.lacking() {
				lacking = append(lacking, u.Update)
			}
		}
		return nil
	})
	return lacking, err
}

// DownloadUpdates implements agent.Updates.
func (p *Process) DownloadUpdates(ctx context.Context, ids []string) ([]agent.UpdateResult, error) {
	return p.moveUpdates(ctx, ids, found)
}

// InstallUpdates implements agent.Updates.
func (p *Process) InstallUpdates(ctx context.Context, ids []string) ([]agent.UpdateResult, error) {
	failed, err := p.DownloadUpdates(ctx, ids)
	if err != nil || slices.ContainsFunc(failed, func(result agent.UpdateResult) bool { return result.Code != agent.NotOffered }) {
		return failed, err
	}
	return p.moveUpdates(ctx, ids, downloaded)
}

// AwaitInstaller implements agent.Updates.
func (p *Process) AwaitInstaller(ctx context.Context) error {
	var busy *bool
	if err := p.callUpdates(ctx, func(h *Host) error { busy = &h.knobs.InstallerBusy; return nil }); err != nil {
		return err
	}
	return p.await(ctx, func() bool { return !*busy })
}

// moveUpdates takes updates from one state to the next. If it is interrupted, it leaves nothing. A knob's error
// befalls the last of them.
func (p *Process) moveUpdates(ctx context.Context, ids []string, from updateState) (failed []agent.UpdateResult, err error) {
	var (
		due     []*update
		gone    []agent.UpdateResult
		takes   *time.Duration
		limit   time.Duration
		failure agent.UpdateCode
	)
	err = p.callUpdates(ctx, func(h *Host) error {
		due = slices.DeleteFunc(slices.Clone(h.updates), func(u *update) bool { return u.state != from || !slices.Contains(ids, u.ID) })
		for _, id := range ids {
			if !slices.ContainsFunc(h.updates, func(u *update) bool { return u.ID == id && u.lacking() }) {
				gone = append(gone, agent.UpdateResult{ID: id, Code: agent.NotOffered})
			}
		}
		kind := DownloadStarted
		takes, failure = &h.knobs.DownloadTime, h.knobs.DownloadError
		if from == downloaded {
			kind, takes, failure = InstallStarted, &h.knobs.InstallTime, h.knobs.InstallError
		}
		switch limit = *takes; {
		case len(due) == 0:
			return nil
		case from == downloaded && h.knobs.InstallerBusy:
			return context.DeadlineExceeded
		case from == downloaded && h.restartPending:
			return agent.ErrRestartFirst
		case from == downloaded && len(due) > 1 && slices.ContainsFunc(due, func(u *update) bool { return u.Exclusive }):
			return agent.UpdateCode(0x80240019)
		}
		var batch hostspec.Updates
		for _, u := range due {
			batch = append(batch, u.Update.Update)
		}
		h.record(Event{Kind: kind, Subject: batch.String()})
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(due) == 0 {
		return gone, nil
	}
	if err := p.awaitAtMost(ctx, limit, func() bool { return *takes == 0 }); err != nil {
		return nil, err
	}
	err = p.call(func(h *Host) error {
		if failure != 0 {
			failed, due = []agent.UpdateResult{{ID: due[len(due)-1].ID, Code: failure}}, due[:len(due)-1]
		}
		for _, u := range due {
			u.state++
			h.restartPending = h.restartPending || u.state == staged
		}
		return nil
	})
	return append(failed, gone...), err
}

// UpdateHistory implements agent.Updates.
func (p *Process) UpdateHistory(ctx context.Context) (history []agent.UpdateResult, err error) {
	err = p.callUpdates(ctx, func(h *Host) error {
		history = slices.Clone(h.updateHistory)
		slices.Reverse(history)
		return nil
	})
	return history, err
}

// finishUpdates is the part of an install that Windows does as it boots.
func (h *Host) finishUpdates() {
	h.restartPending = false
	for _, u := range h.updates {
		if u.state != staged {
			continue
		}
		h.updateHistory = append(h.updateHistory, agent.UpdateResult{ID: u.ID, Code: h.knobs.RollbackError})
		if u.state = downloaded; h.knobs.RollbackError == 0 {
			u.state, h.lastUpdate = installed, time.Now()
			h.revisionsAdded += revisionStep
			h.totals.UpdatesInstalled++
		}
	}
	h.notify()
}
