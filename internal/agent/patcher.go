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
	// installLimit is when an install counts as failed.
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
				sleep(ctx, glanceInterval)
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
	switch {
	case run.Stage == hostspec.Searching:
		h.search(ctx, &next)
	case run.Stage == hostspec.Downloading:
		h.download(ctx, &next)
	case run.Stage == hostspec.Installing && run.Failure != "":
		h.awaitInstaller(ctx, &next)
	case run.Stage == hostspec.Installing:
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
	run.Batch, run.Tries, run.Taken, run.Expires = rand.Text(), 0, nil, h.facts.Now.Add(batchLife)
}

func (h *host) install(ctx context.Context, run *patchRun) {
	ctx, cancel := context.WithTimeout(ctx, installLimit)
	defer cancel()
	var results []UpdateResult
	err := fmt.Errorf("%w each time", ErrCutShort)
	if run.Tries <= maxAttempts {
		results, err = h.sys.InstallUpdates(ctx, run.Updates.IDs())
	}
	if errors.Is(err, ErrCutShort) || errors.Is(err, context.DeadlineExceeded) {
		// Only the caller has ended. The stage stays, and with it the node stays closed, while Windows may be at work.
		run.Failure = hostspec.Text(failureOf("install", run.Updates, nil, err).Error())
		return
	}
	run.enter(hostspec.RestartDue)
	if errors.Is(err, ErrRestartFirst) {
		return
	}
	offered := slices.DeleteFunc(run.Updates.IDs(), func(id string) bool { return slices.Contains(results, UpdateResult{ID: id, Code: NotOffered}) })
	if len(offered) == 0 && run.Tries == 1 {
		// Nothing has touched the host, so it needs no restart.
		run.endBatch(nil)
		return
	}
	results = slices.DeleteFunc(results, func(result UpdateResult) bool { return result.Code == NotOffered })
	if run.Complete = len(results) == 0; run.Complete && err == nil {
		run.Taken = slices.Concat(run.Taken, offered)
	}
	failed := slices.DeleteFunc(results, func(result UpdateResult) bool { return result.Code == needsAnotherDownload })
	if err := failureOf("install", run.Updates, failed, err); err != nil {
		run.Failure = hostspec.Text(err.Error())
		// The others may be half installed, and the node must not open before it has been seen to start with them.
		if servicing, err := h.sys.Servicing(); err == nil && !servicing.RestartPending {
			run.Stage = hostspec.Ended
		}
	}
}

// awaitInstaller follows an install that gave no answer. It has no limit, since neither a restart nor a pod is safe
// in mid-install. If the installer never ends, the administrator's restart of the host ends the run.
func (h *host) awaitInstaller(ctx context.Context, run *patchRun) {
	if err := h.sys.AwaitInstaller(ctx); err != nil {
		run.Obstacle = hostspec.Text(wrap("Windows could not tell whether it is still installing", err).Error())
		sleep(ctx, thoroughInterval)
		return
	}
	run.enter(hostspec.RestartDue)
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
		run.endBatch(h.installedOf(ctx, run))
	case run.Tries < maxAttempts && (!run.Complete || servicing.RestartPending):
		run.enter(hostspec.Downloaded)
		run.Expires = h.facts.Now.Add(batchLife)
	case run.Complete:
		run.fail(h.explainRollback(ctx, lacking[0]))
	default:
		run.fail(fmt.Errorf("the install of %s did not finish in %d tries, each followed by a restart", lacking, run.Tries))
	}
}

// installedOf picks from a batch that is no longer offered. A withdrawn update is not offered either, so each needs the
// word of the installer or of the history.
func (h *host) installedOf(ctx context.Context, run *patchRun) []string {
	return slices.DeleteFunc(run.Updates.IDs(), func(id string) bool {
		if slices.Contains(run.Taken, id) {
			return false
		}
		code, known := h.lastResult(ctx, id)
		return !known || code != 0
	})
}

// lastResult takes a history that cannot be read for one that says nothing.
func (h *host) lastResult(ctx context.Context, id string) (code UpdateCode, known bool) {
	history, _ := h.sys.UpdateHistory(ctx)
	if i := slices.IndexFunc(history, func(result UpdateResult) bool { return result.ID == id }); i >= 0 {
		return history[i].Code, true
	}
	return 0, false
}

func (h *host) explainRollback(ctx context.Context, update hostspec.Update) error {
	what := fmt.Sprintf("Windows undid %s as it restarted", hostspec.Updates{update})
	if code, _ := h.lastResult(ctx, update.ID); code != 0 {
		return wrap(what, code)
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

// endBatch names the batch as installed only if all of it is, since other hosts take that as the trial of each update.
func (r *patchRun) endBatch(installed []string) {
	if len(installed) == len(r.Updates) {
		r.Installed = r.Batch
	}
	r.enter(hostspec.Searching)
	r.Done, r.Batches = slices.Concat(r.Done, installed), r.Batches+1
	r.Count, r.Batch, r.Updates = len(r.Done), "", nil
}

func (r *patchRun) fail(failure error) {
	r.enter(hostspec.Ended)
	r.Failure = hostspec.Text(failure.Error())
}
