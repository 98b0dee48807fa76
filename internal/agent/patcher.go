package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/winch-operator/winch/internal/hostspec"
)

const (
	searchLimit   = 30 * time.Minute
	downloadLimit = 3 * time.Hour
	// installLimit ends an install while health checks still leave the Machine out.
	installLimit = 110 * time.Minute
	// verifyPatience covers the time after a boot in which Windows Update does not answer yet.
	verifyPatience = 10 * time.Minute
	// maxBatches keeps a server that always has one more update from draining the node for ever.
	maxBatches = 5
)

// servePatches does the service's part of each run. It holds the lock only to read and save, so that the node is
// looked after while Windows Update works.
func servePatches(ctx context.Context, sys System) {
	h := newHost(ctx, sys)
	h.trusted = true
	for ctx.Err() == nil {
		stamp := h.patchStamp()
		var run patchRun
		var err error
		if stamp != "" {
			run, err = h.advancePatch(ctx)
		}
		changed := func() bool { return h.patchStamp() != stamp }
		switch {
		case err != nil && ctx.Err() == nil:
			h.log.Error(err, "could not go on patching")
			sleep(ctx, thoroughInterval)
		case run.Working():
		case run.Stage == hostspec.Downloaded:
			// The order comes when the node is closed, so every moment counts.
			poll(ctx, thoroughInterval, changed)
		default:
			for ctx.Err() == nil && !changed() {
				sleep(ctx, passInterval)
			}
		}
	}
}

// advancePatch does the work of one stage, if there is any, and gives the run as it found it.
func (h *host) advancePatch(ctx context.Context) (run patchRun, err error) {
	err = h.locked(ctx, func() (err error) {
		if h.facts, err = h.sys.Facts(); err != nil {
			return err
		}
		if run, err = h.readPatch(); err != nil || run.Stage != hostspec.Installing {
			return err
		}
		// Counted beforehand, for an install that takes the host down with it.
		run.Tries, run.Complete = run.Tries+1, false
		return h.writePatch(run)
	})
	if err != nil || !run.Working() {
		return run, err
	}
	next := run
	switch run.Stage {
	case hostspec.Searching:
		h.search(ctx, &next)
	case hostspec.Downloading:
		h.download(ctx, &next)
	case hostspec.Installing:
		h.install(ctx, &next)
	default:
		h.verify(ctx, &next)
	}
	// A service that is being stopped gets no lock, so a call that was cut short is made again and is no failure.
	return run, h.locked(ctx, func() error {
		if stored, err := h.readPatch(); err != nil || stored.Run != run.Run {
			return err
		}
		h.log.Info("patching", "stage", next.Stage, "updates", next.Updates, "error", cmp.Or(next.Failure, next.Obstacle))
		return h.writePatch(next)
	})
}

func (h *host) search(ctx context.Context, run *patchRun) {
	ctx, cancel := context.WithTimeout(ctx, searchLimit)
	defer cancel()
	found, err := h.sys.SearchUpdates(ctx, true)
	batch := nextBatch(found)
	switch again := only(batch, run.Done...); {
	case err != nil:
		h.stall(run, wrap("Windows could not search for updates", err))
	case len(batch) == 0:
		run.enter(hostspec.Ended)
	case len(again) > 0:
		h.stall(run, fmt.Errorf("the host has installed %s, and is offered it again", again))
	case run.Batches >= maxBatches:
		h.stall(run, fmt.Errorf("after %d rounds of updates the host is still offered %s: cancel the request and make a new one", maxBatches, batch))
	default:
		// The obstacle stays, as it may be the download's.
		run.Stage, run.Updates = hostspec.Downloading, batch
	}
}

func (h *host) download(ctx context.Context, run *patchRun) {
	ctx, cancel := context.WithTimeout(ctx, downloadLimit)
	defer cancel()
	failed, err := h.sys.DownloadUpdates(ctx, run.Updates.IDs())
	if err := failureOf("download", run.Updates, failed, err); err != nil {
		// The server may have withdrawn the update.
		run.Stage, run.Updates = hostspec.Searching, nil
		h.stall(run, err)
		return
	}
	run.enter(hostspec.Downloaded)
	run.Batch, run.Tries = rand.Text(), 0
}

func (h *host) install(ctx context.Context, run *patchRun) {
	ctx, cancel := context.WithTimeout(ctx, installLimit)
	defer cancel()
	var results []UpdateResult
	err := errors.New("the installer was cut short each time")
	if run.Tries <= maxAttempts {
		results, err = h.sys.InstallUpdates(ctx, run.Updates.IDs())
	}
	run.enter(hostspec.RestartDue)
	if errors.Is(err, ErrRestartFirst) {
		return
	}
	run.Complete = len(results) == 0
	failed := slices.DeleteFunc(results, func(result UpdateResult) bool { return result.Code == needsAnotherDownload })
	if err := failureOf("install", run.Updates, failed, err); err != nil {
		run.Failure = hostspec.Text(err.Error())
		// The others may be half installed, and the node must not open before it has been seen to start with them.
		if servicing, err := h.sys.Servicing(); err == nil && !servicing.RestartPending {
			run.Stage = hostspec.Ended
		}
	}
}

// verify searches offline, since the node is closed meanwhile. The search for further updates follows while it serves.
func (h *host) verify(ctx context.Context, run *patchRun) {
	ctx, cancel := context.WithTimeout(ctx, searchLimit)
	defer cancel()
	found, err := h.sys.SearchUpdates(ctx, false)
	servicing, servicingErr := h.sys.Servicing()
	var lacking hostspec.Updates
	for _, update := range found {
		lacking = append(lacking, only(run.Updates, update.ID)...)
	}
	switch err := wrap(fmt.Sprintf("Windows could not tell whether it has kept %s", run.Updates), cmp.Or(err, servicingErr)); {
	case err != nil && (run.StalledSince.IsZero() || h.facts.Now.Sub(run.StalledSince) < verifyPatience):
		h.stall(run, err)
	case err != nil:
		run.fail(err)
	case len(lacking) == 0:
		run.enter(hostspec.Searching)
		run.Done, run.Batches = slices.Concat(run.Done, run.Updates.IDs()), run.Batches+1
		run.Installed, run.Count, run.Batch, run.Updates = run.Batch, len(run.Done), "", nil
	case run.Tries < maxAttempts && (!run.Complete || servicing.RestartPending):
		run.enter(hostspec.Downloaded)
	case run.Complete:
		run.fail(h.explainRollback(ctx, lacking[0]))
	default:
		run.fail(fmt.Errorf("the install of %s did not finish in %d tries, each followed by a restart", lacking, run.Tries))
	}
}

func (h *host) explainRollback(ctx context.Context, update hostspec.Update) error {
	what := fmt.Sprintf("Windows undid %s as it restarted", hostspec.Updates{update})
	// The rollback is news enough without its code.
	history, _ := h.sys.UpdateHistory(ctx)
	if i := slices.IndexFunc(history, func(result UpdateResult) bool { return result.ID == update.ID }); i >= 0 && history[i].Code != 0 {
		return wrap(what, history[i].Code)
	}
	return errors.New(what)
}

// stall leaves the next try to the operator, so that a request which was withdrawn is not tried for ever.
func (h *host) stall(run *patchRun, obstacle error) {
	run.Obstacle, run.Stalled, run.StalledSince = hostspec.Text(obstacle.Error()), true, cmp.Or(run.StalledSince, h.facts.Now)
}

func (r *patchRun) enter(stage hostspec.PatchStage) {
	r.Stage, r.Obstacle, r.StalledSince = stage, "", time.Time{}
}

func (r *patchRun) fail(failure error) {
	r.enter(hostspec.Ended)
	r.Failure = hostspec.Text(failure.Error())
}
