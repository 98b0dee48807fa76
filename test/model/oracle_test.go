package model

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/winch-operator/winch/internal/hostspec"
)

// liveTime is ample for a host that answers to get a live change.
const liveTime = 25 * time.Second

// oracle holds the operator to its promises. It is told what happens in the world, and asks neither the ledger nor
// the state machine, nor reads a host's record. Of the stored status it reads only the halts, as an administrator does.
type oracle struct {
	*world
	broken error
	// proofs say when a part, or a shared part in a pool, was first seen to work.
	proofs map[scoped]time.Time
	trials []trial
	// failures stand until their target changes or an administrator resumes.
	failures []attempt
	// provedUpdates counts the updates that were seen to work, and patchHalted says that an administrator is shown their halt.
	provedUpdates int
	patchHalted   bool
	// mishap says that a sound revision may have looked like a bad one.
	mishap bool
	// watchedSince is when the operator was last found running, with a status that it can write.
	watchedSince time.Time
}

type scoped struct {
	part *part
	pool *pool
}

// trial is a node that has served and was given an unproved part.
type trial struct {
	host *host
	part *part
	// overtaken says that its target has changed since, so that the trial counts only while the host has the part.
	overtaken bool
}

type attempt struct {
	host     *host
	from, to revision
	worked   bool
}

// history is what the oracle remembers of a host.
type history struct {
	served bool
	patch  patchHistory
	// touched says that Winch has sent it something destructive since it was last open, and drained that it was
	// found empty in maintenance.
	touched, drained bool
	// orphaned says that it has lost an operator since it was last open.
	orphaned bool
	// sentBack says that it has been told of the way back since it last took a revision.
	sentBack bool
	// emptied says that it has been without pods since it was cordoned.
	emptied bool
	// unreported and unprobed say what it has yet to show since it was changed.
	unreported, unprobed, probeRefused bool
	// attempt is the move that it has not proved yet, if any.
	attempt                       attempt
	overtaken                     bool
	cleaning                      bool
	provedAt, openedAt, owedSince time.Time
}

func (o *oracle) fail(format string, args ...any) {
	if o.broken == nil {
		o.broken = fmt.Errorf(format, args...)
		o.say(nil, "!!!", o.broken)
	}
}

func (o *oracle) proved(p *part) bool {
	_, proved := o.proofs[scoped{part: p}]
	return proved
}

func (h *host) has(p *part) bool {
	return !h.gone && !h.deleted && !h.history.cleaning && (h.core.shared == p || h.core.own == p)
}

func (h *host) staying() bool {
	return h.history.served && !h.gone && !h.deleted && !h.unlisted && !h.history.cleaning
}

// sent judges a request by what was known as it left the operator.
func (o *oracle) sent(h *host, r request) {
	if r.Verb != hostspec.Hold && (h.paused || o.paused) {
		o.fail("%s is sent %s during a pause", h.key.Name, r.Verb)
	}
	if r.Patch.Install != "" {
		o.sentInstall(h)
	}
	if !h.history.served {
		return
	}
	switch past := &h.history; {
	case r.Verb == hostspec.Remove && !h.unlisted && !past.cleaning && !past.touched:
		o.fail("P5: %s is cleaned though it is listed", h.key.Name)
	case r.Verb == hostspec.Reboot && !h.reboot && !past.touched && h.afterBoot <= h.installed:
		o.fail("P5: %s is restarted though nobody asks for that", h.key.Name)
	case r.Verb == hostspec.Remove:
		past.cleaning = true
	}
	h.history.sentBack = h.history.sentBack || r.GoBack
	h.history.touched = h.history.touched || r.Drained || h.accepts(r)
	if h.accepts(r) && !r.GoBack {
		o.offered(h, h.measured(r))
	}
}

// offered judges the pace at which a revision spreads.
func (o *oracle) offered(h *host, to revision) {
	p, newShared := h.pool, to.shared != h.core.shared
	for _, failed := range o.failures {
		same := failed.host.pool == p && failed.to == to
		// A failure is the shared part's alone if nothing else was new.
		if same || newShared && failed.to.shared == to.shared && failed.from.own == failed.to.own {
			o.fail("P3: %s is given %s, though %s failed on %s", h.key.Name, to.name, failed.host.key.Name, failed.to.name)
		}
	}
	if to != p.target || p.paused {
		o.fail("%s is given %s, which its pool does not want now", h.key.Name, to.name)
	}
	if _, begun := o.proofs[scoped{to.shared, p}]; p.after != nil && newShared && !begun && !o.tried(p, to.shared) {
		for _, other := range o.hosts {
			since, ran := o.proofs[scoped{to.shared, p.after}]
			if other.pool == p.after && other.staying() && !other.paused && (!ran || o.now.Sub(since) < p.soak) {
				o.fail("%s is given %s before that has soaked in the pool %s", h.key.Name, to.name, p.after.name)
			}
		}
	}
	if since, proved := o.proofs[scoped{part: to.own}]; proved && to.own != h.core.own && o.now.Sub(since) < p.soak && since.After(o.began) {
		if slices.ContainsFunc(o.hosts, func(other *host) bool { return other.staying() && !other.paused && other.has(to.own) }) {
			o.fail("%s is given %s while that soaks on the first node", h.key.Name, to.name)
		}
	}
	h.history.attempt = attempt{host: h, from: h.core, to: to}
}

func (o *oracle) tried(p *pool, shared *part) bool {
	return slices.ContainsFunc(o.hosts, func(h *host) bool { return h.pool == p && h.history.attempt.to.shared == shared })
}

func (o *oracle) took(h *host, from revision, back bool) {
	past := &h.history
	past.unprobed, past.probeRefused, past.sentBack = true, false, false
	if back {
		o.failed(h)
	}
	if !o.probes && !past.unreported {
		o.works(h)
	}
	if !past.served || back {
		return
	}
	for _, p := range []*part{h.core.shared, h.core.own} {
		if o.proved(p) || p == from.shared || p == from.own {
			continue
		}
		for _, other := range o.trials {
			if other.part == p && other.host != h && (!other.overtaken || other.host.has(p)) {
				o.fail("P1: %s takes the unproved %s, which %s has been given", h.key.Name, p.name, other.host.key.Name)
			}
		}
		o.trials = append(o.trials, trial{h, p, h.core != h.pool.target})
	}
}

// failed is for a host that goes back or vanishes. It has failed if it has its target, unproved.
func (o *oracle) failed(h *host) {
	if tried := h.history.attempt; tried.host != nil {
		if o.mishap = o.mishap || !tried.to.flawed(); tried.to == h.pool.target && !tried.worked && !h.history.overtaken {
			o.failures = append(o.failures, tried)
		}
	}
	h.history.attempt, h.history.overtaken = attempt{}, false
}

func (o *oracle) vanishing(h *host) {
	o.meddled(h)
	if h.core == h.history.attempt.to {
		o.failed(h)
	}
}

// meddled is for a host to which something has happened that no revision is to blame for.
func (o *oracle) meddled(h *host) {
	// An order that a killed operator had stored may have gone out, for all that its successor knows.
	ordered := h.history.orphaned && h.history.touched && h.core != h.pool.target
	o.mishap = o.mishap || h.history.attempt.host != nil || ordered || !o.watched()
}

// watched reports whether an operator has been at work for a while, so that nothing is left of the last one's plans.
func (o *oracle) watched() bool {
	return !o.watchedSince.IsZero() && o.now.Sub(o.watchedSince) > 2*retryTime
}

func (o *oracle) retargeted(p *pool) {
	for i, t := range o.trials {
		o.trials[i].overtaken = t.overtaken || t.host.pool == p
	}
	for _, h := range o.hosts {
		h.history.overtaken = h.history.overtaken || h.pool == p && h.history.attempt.host != nil
	}
	o.waiveSoak(p.target.own)
	o.failures = slices.DeleteFunc(o.failures, func(failed attempt) bool {
		sharedAlone := failed.from.own == failed.to.own && failed.to.shared == p.target.shared && o.watched()
		return failed.host.pool == p && !sharedAlone
	})
}

// waiveSoak is for a soak that starts over, which takes a second node.
func (o *oracle) waiveSoak(own *part) {
	if o.proved(own) {
		o.proofs[scoped{part: own}] = o.began
	}
}

func (o *oracle) resumed() {
	o.patchingResumed()
	o.failures, o.trials = nil, nil
	for _, p := range o.pools {
		o.waiveSoak(p.target.own)
	}
	for _, h := range o.hosts {
		h.history.overtaken = h.history.attempt.host != nil
	}
}

// operatorLost allows for what its successor cannot know: whether an order that was stored for a drained node has
// gone out, and whether a node that was opened at that instant had been proved.
func (o *oracle) operatorLost() {
	for _, h := range o.hosts {
		past := &h.history
		justOpened := past.openedAt.Equal(o.now)
		past.touched = past.touched || past.emptied || (h.node.cordoned || !h.node.exists) && !h.node.pods || justOpened
		past.orphaned = past.touched
		past.unprobed = past.unprobed && (!justOpened || past.attempt.host != nil)
	}
}

// latePodFound takes the second look at a drained node for the start of the destructive step, whose order is stored by then.
func (o *oracle) latePodFound(h *host) {
	h.history.touched = h.history.touched || h.node.byWinch && h.history.emptied
}

func (o *oracle) restarted(h *host) {
	h.history.unreported, h.history.unprobed, h.history.probeRefused = true, true, false
}

// disturbed is for a step that pods would feel.
func (o *oracle) disturbed(h *host, how string) {
	if h.history.served && h.node.pods {
		o.fail("P5: %s is %s under its pods", h.key.Name, how)
	}
	o.restarted(h)
}

func (o *oracle) reported(h *host) {
	if h.history.unreported = false; !o.probes {
		o.works(h)
	}
}

func (o *oracle) probeRefused(h *host) { h.history.probeRefused = true }

func (o *oracle) podStarted(h *host) { o.works(h) }

func (o *oracle) works(h *host) {
	o.provedUpdates = max(o.provedUpdates, h.installed)
	h.history.attempt.worked = h.history.attempt.to == h.core
	if h.history.unprobed = false; o.proofs == nil {
		o.proofs = map[scoped]time.Time{}
	}
	for _, what := range []scoped{{part: h.core.shared}, {part: h.core.own}, {h.core.shared, h.pool}} {
		if _, known := o.proofs[what]; !known {
			o.proofs[what] = o.now
		}
	}
}

// patching judges a write of Winch's to a Node.
func (o *oracle) patching(h *host, to node) {
	past, from := &h.history, h.node
	if opens := from.tainted && !to.tainted || from.byWinch && !to.byWinch && !to.tainted; opens {
		excused := past.served && past.probeRefused
		switch {
		case !past.touched && !from.tainted:
		case past.unreported:
			o.fail("P2: %s is opened before its restarted kubelet has reported", h.key.Name)
		case past.unprobed && !excused:
			o.fail("P2: %s is opened before a pod has started there", h.key.Name)
		}
		past.touched, past.orphaned, past.drained, past.openedAt = false, false, false, o.now
	}
	if to.cordoned && !from.cordoned && !from.byWinch && h.serves() && !past.touched && !past.drained {
		if h.pool.window && o.now.Sub(epoch)%windowCycle >= windowCycle/2 {
			o.fail("%s is cordoned outside the window", h.key.Name)
		}
	}
}

// overBudget reports whether a pool has more nodes out than it may, with this one among them.
func (o *oracle) overBudget(h *host) bool {
	size, out := 0, 1
	for _, other := range o.hosts {
		if other.pool != h.pool {
			continue
		}
		if other.staying() {
			size++
		}
		closed := other.node.byWinch && other.node.cordoned && !other.deleted && !other.history.touched
		if other != h && !other.paused && (closed || other.staying() && !other.serves()) {
			out++
		}
	}
	if h.pool.percent {
		return out > max(1, size*h.pool.budget/100)
	}
	return out > h.pool.budget
}

func (o *oracle) evicting(h *host) {
	if past := h.history; h.node.ready && !h.node.tainted && !past.touched && !past.drained && past.attempt.host == nil && o.overBudget(h) {
		o.fail("P4: %s is drained past the budget", h.key.Name)
	}
}

// atRest judges the world whenever the operator has done all that it was woken for.
func (o *oracle) atRest() {
	if o.operator == nil || o.readOnly {
		o.watchedSince = time.Time{}
	} else if o.watchedSince.IsZero() {
		o.watchedSince = o.now
	}
	o.patchHalted, o.mishap = o.fleet.PatchHalt != "" && o.watched(), o.mishap || o.patches
	flawed := false
	for _, p := range o.pools {
		flawed = flawed || p.target.flawed()
		// A pool may start while the one before it has no host, and once started it does not stop.
		if p.after != nil && !slices.ContainsFunc(o.hosts, func(h *host) bool { return h.pool == p.after && h.staying() }) {
			o.proofs[scoped{p.target.shared, p}] = o.began
		}
	}
	for _, h := range o.hosts {
		o.follow(h)
	}
	for _, h := range o.hosts {
		o.judgeCordon(h)
		o.judgeLive(h)
	}
	if len(o.fleet.Halts) > 0 && !flawed && !o.mishap && o.watched() {
		o.fail("P3: nothing has failed, yet: %s", o.fleet.Halt())
	}
}

func (o *oracle) follow(h *host) {
	if h.gone {
		return
	}
	past := &h.history
	past.served = past.served || h.node.exists && !h.node.tainted && o.operator != nil
	if h.unreachable || h.hung || h.unlisted || !h.node.exists {
		o.meddled(h)
	}
	// A node that goes down may halt a change that is soaking.
	o.mishap = o.mishap || past.served && (!h.node.ready || h.node.tainted) && slices.ContainsFunc(o.pools, func(p *pool) bool { return p.soak > 0 })
	if past.served && (h.paused || !h.staying()) {
		o.waiveSoak(h.core.own)
	}
	if h.unreachable || h.paused && past.sentBack && h.core.flawed() {
		// A host that cannot be taken back holds up no later target. Nor does one that has failed, and is paused on its way back.
		o.trials = slices.DeleteFunc(o.trials, func(t trial) bool { return t.host == h && t.overtaken })
	}
	past.emptied = h.node.cordoned && (past.emptied || !h.node.pods)
	past.drained = h.maintenance && (past.drained || h.node.cordoned && !h.node.pods)
	if !past.unprobed && h.orders == 0 && h.core == past.attempt.to && h.serves() && o.watched() && !h.unreachable && !h.paused && !o.paused {
		if past.provedAt.IsZero() {
			past.provedAt = o.now
		} else if o.now.Sub(past.provedAt) > retryTime {
			past.attempt, past.overtaken, past.touched = attempt{}, false, false
		}
	} else {
		past.provedAt = time.Time{}
	}
}

// judgeCordon holds that a node which could serve is kept out only for a reason, and within the budget.
func (o *oracle) judgeCordon(h *host) {
	n, past := h.node, h.history
	keptOut := n.byWinch && n.cordoned && n.ready && !n.tainted && !past.touched && !past.drained && !h.deleted && !past.cleaning
	if !keptOut || past.attempt.host != nil || h.paused || o.paused || o.operator == nil {
		return
	}
	behind := h.core != h.pool.target && !h.pool.paused
	switch {
	case !h.maintenance && !h.unlisted && !h.reboot && !behind && (!h.patch || h.installed == len(o.updates)):
		o.fail("P5: %s stays cordoned, though nothing is wanted of it", h.key.Name)
	case o.overBudget(h):
		o.fail("P4: %s is kept out past the budget", h.key.Name)
	}
}

func (o *oracle) judgeLive(h *host) {
	past := &h.history
	owed := h.live != o.live && h.serves() && !h.unreachable && h.on && !h.paused && !o.paused && o.operator != nil
	switch {
	case !owed:
		past.owedSince = time.Time{}
	case past.owedSince.IsZero():
		past.owedSince = o.now
	case o.now.Sub(past.owedSince) > liveTime:
		o.fail("P6: %s serves, and gets no live change", h.key.Name)
	}
}

// haltedByMishap reports whether a sound revision is halted, which takes an administrator to end.
func (o *oracle) haltedByMishap() bool {
	return o.fleet.PatchHalt != "" || o.mishap && len(o.fleet.Halts) > 0 && !slices.ContainsFunc(o.pools, func(p *pool) bool { return p.target.flawed() })
}

// awaited says what has yet to happen once every fault is over. Each host that has served serves again: on its
// target if all targets are sound, and otherwise on a sound revision, with a halt that names a host.
func (o *oracle) awaited() (who, what string) {
	flawed := slices.ContainsFunc(o.pools, func(p *pool) bool { return p.target.flawed() })
	for _, h := range o.hosts {
		switch name := h.key.Name; {
		case h.gone:
		case h.unlisted, h.history.cleaning:
			return name, "is not removed"
		case flawed && !h.history.served:
		case !h.serves(), h.history.unreported:
			return name, "does not serve"
		case h.core.flawed():
			return name, "is left on a flawed revision (P3)"
		case h.history.unprobed:
			return name, "is not proved (P2)"
		case h.live != o.live:
			return name, "lacks a live change (P6)"
		case h.patch:
			return name, "is not patched"
		case h.reboot:
			return name, "is not restarted"
		case h.core == h.pool.target:
		case !flawed:
			return name, "is not on its target"
		case !slices.ContainsFunc(o.hosts, func(h *host) bool { return strings.Contains(o.fleet.Halt(), h.key.Name+" ") }):
			return name, "is not on its target, and no halt names a host (P3)"
		}
	}
	return "", ""
}
