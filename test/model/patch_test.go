package model

import (
	"slices"
	"strconv"
	"time"

	"github.com/winch-operator/winch/internal/hostspec"
)

// Windows' updates are numbered in the order of their release, and a host has the first so many. One that crashes
// does not install, and one with noPods installs and breaks the node.

// servicing is Windows Update on a host, with the agent's run.
type servicing struct {
	installed, afterBoot int
	run                  patchRun
	stageEnds            time.Time
}

type patchRun struct {
	name  string
	stage hostspec.PatchStage
	// batch names the updates, and installed is the last batch that was.
	batch, installed string
	updates          span
	failure          string
}

func (r patchRun) status() hostspec.PatchStatus {
	return hostspec.PatchStatus{Run: r.name, Stage: r.stage, Batch: r.batch, Installed: r.installed, Updates: r.updates.updates(), Failure: r.failure}
}

type span struct{ from, to int }

func (s span) updates() (updates hostspec.Updates) {
	for i := s.from; i < s.to; i++ {
		updates = append(updates, hostspec.Update{ID: strconv.Itoa(i), Title: "KB" + strconv.Itoa(i)})
	}
	return updates
}

// patchHistory is what the oracle remembers of a host's updates.
type patchHistory struct {
	// owed is how many it must have when its request ends, and given how many it may have been given.
	owed, given int
	// excused says that an administrator has let others go on without its proof.
	excused bool
}

// meanwhile lets the agent's service work, unless the host goes down or the run moves on first.
func (w *world) meanwhile(h *host, most int, work func(*patchRun)) {
	boots, before := h.boots, h.run
	h.stageEnds = w.now.Add(w.seconds(1, most))
	w.at(h.stageEnds, func() {
		if h.on && h.boots == boots && h.run == before {
			work(&h.run)
			w.say(h, "patches:", h.run.stage, h.run.batch, h.run.failure)
		}
	})
}

func (w *world) orderPatch(h *host, r request) {
	switch run := &h.run; {
	case run.stage == hostspec.Installing:
	case run.name != r.Patch.Run:
		*run = patchRun{name: r.Patch.Run}
		w.search(h)
	case run.stage == hostspec.Downloaded && run.batch == r.Patch.Install && r.Drained:
		w.oracle.installing(h)
		run.stage = hostspec.Installing
		// An install may outlast the time for a proof.
		w.meanwhile(h, pick(w, []int{5, 90}), func(run *patchRun) {
			if slices.Contains(w.updates[run.updates.from:run.updates.to], crashes) {
				run.stage, run.failure = hostspec.Ended, "It does not install"
			} else {
				run.stage, h.afterBoot = hostspec.RestartDue, run.updates.to
			}
		})
	}
}

func (w *world) search(h *host) {
	h.run.stage, h.run.batch = hostspec.Searching, ""
	w.meanwhile(h, 10, func(run *patchRun) {
		if run.stage = hostspec.Ended; h.installed < len(w.updates) {
			w.parts++
			run.stage, run.batch, run.updates = hostspec.Downloaded, "b"+strconv.Itoa(w.parts), span{h.installed, len(w.updates)}
		}
	})
}

// finishUpdates is what Windows and the agent do about a run after a boot.
func (w *world) finishUpdates(h *host) {
	h.installed = max(h.installed, h.afterBoot)
	switch stage := h.run.stage; {
	case h.run.name == "", stage == hostspec.Ended:
	case stage == hostspec.Installing, stage == hostspec.RestartDue:
		h.run.stage = hostspec.Installing
		if h.installed < h.run.updates.to {
			h.history.patch.given = h.installed
		}
		w.meanwhile(h, 5, func(run *patchRun) {
			if run.stage = hostspec.Downloaded; h.installed >= run.updates.to {
				run.installed = run.batch
				w.search(h)
			}
		})
	default:
		w.search(h)
	}
}

func (w *world) brokenByUpdate(h *host) bool { return slices.Contains(w.updates[:h.installed], noPods) }

// patchTuesday offers an update, and asks for it on most hosts. A flawed one is mended after a while.
func (w *world) patchTuesday() {
	newest, f := len(w.updates), pick(w, []flaw{sound, sound, sound, crashes, noPods})
	if f == noPods && !w.probes {
		f = sound
	}
	w.say(nil, "*** an update with the flaw", f)
	w.updates = append(w.updates, f)
	w.pending++
	w.after(w.seconds(60, 400), func() { w.pending--; w.updates[newest] = sound })
	for _, h := range w.hosts {
		if !w.oneIn(5) {
			w.askForPatch(h, true)
		}
	}
}

func (w *world) askForPatch(h *host, wanted bool) {
	w.say(h, "*** patch", wanted)
	if past := &h.history.patch; !wanted {
		past.excused = true
	} else if h.stored.Patch.Run == "" {
		past.owed = len(w.updates)
	}
	h.patch = wanted
	w.changed(h)
}

// strikePatch brings one of the faults that only histories with updates have.
func (w *world) strikePatch() {
	h := pick(w, w.hosts)
	if busy := slices.IndexFunc(w.hosts, func(h *host) bool { return h.stored.Disruption.Patch != "" }); busy >= 0 && !w.oneIn(3) {
		h = w.hosts[busy]
	}
	switch fault := w.IntN(5); {
	case w.struck == 0, fault == 0:
		w.patchTuesday()
	case fault < 3:
		w.askForPatch(h, fault == 1)
	case h.on && h.history.served:
		w.say(h, "*** the power fails")
		h.on = false
		w.after(bootTime, func() { w.boot(h) })
		w.expectReport(h)
	}
}

func (o *oracle) sentInstall(h *host) {
	if o.patchHalted {
		o.fail("P3: %s is told to install updates during a halt", h.key.Name)
	}
	if h.history.patch.excused = false; !h.patch {
		o.fail("P5: %s is told to install updates that nobody asks for", h.key.Name)
	}
}

func (o *oracle) installing(h *host) {
	if h.node.pods {
		o.fail("P5: %s installs updates under its pods", h.key.Name)
	}
	for _, other := range o.hosts {
		if past := other.history.patch; other != h && min(past.given, h.run.updates.to) > o.provedUpdates && !past.excused {
			o.fail("P1: %s installs an unproved update, which %s has been given", h.key.Name, other.key.Name)
		}
	}
	h.history.patch.given = h.run.updates.to
	h.history.unprobed, h.history.probeRefused = h.history.unprobed || o.probes, false
}

func (o *oracle) patched(h *host) {
	if h.installed < h.history.patch.owed {
		o.fail("the request of %s ends while it lacks an update", h.key.Name)
	}
}

func (o *oracle) patchingResumed() {
	o.patchHalted = false
	for _, h := range o.hosts {
		h.history.patch.excused = true
	}
}
