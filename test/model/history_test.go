package model

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/spec/render"
	sm "github.com/winch-operator/winch/statemachine"
)

// patience is how long a fleet gets to settle.
const patience = 40 * time.Minute

// play runs the history of a seed, and gives the first promise that it breaks.
func play(seed uint64, log *strings.Builder) error {
	w := newWorld(seed, log)
	w.startOperator()
	defer w.end()
	moment := w.now
	for range 1 + w.IntN(7) {
		// Faults come in bursts, so that many of them meet work that is under way.
		moment = moment.Add(w.seconds(0, []int{3, 12, 60}[w.IntN(3)]))
		w.at(moment, w.strike)
		w.pending++
	}
	w.settle()
	if w.oracle.broken == nil && slices.ContainsFunc(w.pools, func(p *pool) bool { return p.target.flawed() }) {
		w.pending++
		w.after(w.seconds(0, 30), w.mend)
		w.settle()
	}
	return w.oracle.broken
}

// settle runs until every fault is over and the oracle has nothing more to wait for.
func (w *world) settle() {
	for deadline := w.now.Add(patience); w.oracle.broken == nil; {
		w.step()
		if w.pending > 0 || w.operator == nil {
			continue
		}
		w.operator.fuse = 0
		if w.oracle.haltedByMishap() {
			w.pending++
			w.after(w.seconds(1, 30), func() { w.pending--; w.resume() })
			continue
		}
		who, awaited := w.oracle.awaited()
		if awaited == "" {
			return
		}
		if len(w.events) == 0 || w.now.After(deadline) {
			w.oracle.fail("the fleet does not settle: %s %s", who, awaited)
		}
	}
}

func newWorld(seed uint64, log *strings.Builder) *world {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 0)), revisions: map[string]revision{}, log: log}
	w.now, w.probes, w.oracle.world = epoch.Add(w.seconds(0, 240)), !w.oneIn(6), w
	w.began, w.patches = w.now, seed%4 == 0
	shared := w.newPart("s", part{})
	for i, name := range []string{names.DefaultPool, "web", "db"}[:[]int{1, 1, 2, 3}[w.IntN(4)]] {
		p := &pool{name: name, budget: 1 + w.IntN(2), window: w.oneIn(6)}
		if w.oneIn(3) {
			p.percent, p.budget = true, []int{25, 50, 75}[w.IntN(3)]
		}
		if i > 0 && w.oneIn(2) {
			p.after = w.pools[i-1]
		}
		if w.oneIn(4) {
			p.soak = soakTime
		}
		p.target = revisionOf(shared, w.newPart("o", part{}))
		p.proved, w.pools = p.target, append(w.pools, p)
		if log != nil {
			w.say(nil, "pool", name, p.target.name, "budget", p.budget, "percent", p.percent, "window", p.window, "after", p.after != nil, "soak", p.soak, "probes", w.probes)
		}
	}
	for range 2 + w.IntN(3) + len(w.pools)/2 {
		h := w.newHost()
		h.core, h.feature, h.history.served = h.pool.target, enabled, true
		h.node = w.newNode()
		h.node.ready, h.node.heartbeat, h.node.pods = true, w.now.Add(-time.Second), !h.idle
		h.stored = record.Record{HostKey: pin, Memory: record.Memory{
			Node: h.key.Name, Progress: sm.Progress{Revision: h.core.name}, Applied: w.applied(), ProbeImage: render.PauseImage,
		}}
		h.stored.Applied.Route = "joined"
		h.stored.Enter(sm.Ready, w.now)
		w.oracle.podStarted(h)
	}
	return w
}

func (w *world) newPart(prefix string, like part) *part {
	w.parts++
	like.name = prefix + strconv.Itoa(w.parts)
	return &like
}

func (w *world) newHost() *host {
	h := &host{
		key:     record.Key{Listed: w.oneIn(2), Name: "h" + strconv.Itoa(len(w.hosts))},
		address: netip.AddrFrom4([4]byte{127, 0, 1, byte(len(w.hosts))}),
		pool:    pick(w, w.pools), machine: machine{on: true}, idle: w.oneIn(5), version: 1, due: true,
	}
	w.hosts = append(w.hosts, h)
	w.say(h, "is in the pool", h.pool.name)
	return h
}

func pick[T any](w *world, from []T) T { return from[w.IntN(len(from))] }

// remove deletes a host's record and its Node.
func (w *world) remove(h *host) {
	w.oracle.vanishing(h)
	h.gone, h.node = true, node{}
	w.changed(h)
}

// lasting turns a switch on for a while, unless it is on already, and tells whoever watches it.
func (w *world) lasting(h *host, what string, on *bool, tell func()) {
	if *on {
		return
	}
	set := func(value bool) {
		*on = value
		w.say(h, "***", what, value)
		tell()
	}
	set(true)
	w.pending++
	w.after(w.duration(), func() { w.pending--; set(false) })
}

// duration is that of a fault.
func (w *world) duration() time.Duration { return w.seconds(1, pick(w, []int{5, 30, 150})) }

// strike brings one fault. The first of a history is most often a release.
func (w *world) strike() {
	w.pending--
	switch first := w.struck == 0; {
	case w.patches && (first || w.oneIn(3)):
		w.strikePatch()
	case first && !w.oneIn(4), w.oneIn(8):
		w.release()
	case w.oneIn(3):
		w.strikeFleet()
	default:
		h := pick(w, w.hosts)
		if busy := slices.IndexFunc(w.hosts, func(h *host) bool { return h.stored.Disruption.Phase != "" }); busy >= 0 && w.oneIn(2) {
			h = w.hosts[busy]
		}
		if !h.gone && !h.deleted {
			w.strikeHost(h)
		}
	}
	if w.struck++; w.oneIn(8) {
		w.pending++
		w.after(w.seconds(1, 10), func() { w.pending--; w.changeLive() })
	}
}

func (w *world) strikeFleet() {
	switch w.IntN(11) {
	case 0:
		w.killOperator()
	case 1, 2:
		if w.operator != nil {
			w.operator.fuse = 1 + w.IntN(12)
		}
	case 3:
		w.changeLive()
	case 4:
		for range pick(w, []int{1, 1, 4}) {
			w.newHost()
		}
	case 5:
		w.lasting(nil, "the fleet is paused:", &w.paused, w.fleetChanged)
	case 6:
		p := pick(w, w.pools)
		w.lasting(nil, "the pool "+p.name+" is paused:", &p.paused, w.publish)
	case 7:
		w.lasting(nil, "the status is read-only:", &w.readOnly, w.fleetChanged)
	case 8:
		w.lasting(nil, "kubelets refuse probe pods:", &w.refusing, func() {})
	case 9:
		w.resume()
	case 10:
		if w.undo != nil {
			w.undo()
		}
	}
}

func (w *world) changeLive() {
	w.live++
	w.say(nil, "*** a live change")
	w.publish()
}

// healthCheck deletes the Machines whose kubelet does not work.
func (w *world) healthCheck() {
	w.pending--
	for _, h := range w.hosts {
		if !h.key.Listed && !h.deleted && h.history.served && !h.kubeletReports() {
			w.leave(h)
		}
	}
}

func (w *world) strikeHost(h *host) {
	changed := func() { w.changed(h) }
	switch w.IntN(13) {
	case 0:
		w.lasting(h, "paused:", &h.paused, changed)
	case 1:
		w.lasting(h, "maintenance:", &h.maintenance, changed)
	case 2:
		w.lasting(h, "reboot, soon taken back:", &h.reboot, changed)
	case 3:
		w.say(h, "*** reboot")
		h.reboot = true
		changed()
	case 4, 5:
		w.leave(h)
	case 6:
		w.cordon(h)
	case 7:
		w.lasting(h, "unreachable:", &h.unreachable, func() {})
	case 8:
		w.lasting(h, "its kubelet hangs:", &h.hung, func() {
			if h.hung {
				w.expectReport(h)
			} else {
				w.report(h, true)
			}
		})
	case 9:
		w.lasting(h, "evictions are refused:", &h.blocked, func() {})
	case 10:
		w.say(h, "*** a pod is bound")
		h.bindPod()
	case 11:
		w.say(h, "*** uncordoned")
		w.oracle.meddled(h)
		h.node.cordoned = false
		changed()
	case 12:
		w.say(h, "*** its Node is deleted")
		w.oracle.meddled(h)
		h.node = node{}
		changed()
	}
}

// leave deletes a Machine, or takes a host off the list: for good, or by mistake.
func (w *world) leave(h *host) {
	switch {
	case !h.key.Listed:
		w.say(h, "*** deleted")
		w.oracle.vanishing(h)
		h.deleted, h.node.cordoned = true, h.node.exists
		w.changed(h)
		w.pending++
		w.after(w.seconds(0, 20), func() { w.pending--; w.remove(h) })
	case w.oneIn(2):
		w.lasting(h, "unlisted:", &h.unlisted, func() { w.changed(h) })
	default:
		w.say(h, "*** unlisted for good")
		h.unlisted = true
		w.changed(h)
	}
}

// cordon is `oc adm cordon` or `oc adm drain`, and later `oc adm uncordon`.
func (w *world) cordon(h *host) {
	if h.node.cordoned || !h.node.exists {
		return
	}
	drains := w.oneIn(2)
	w.say(h, "*** cordoned by someone else, drained", drains)
	h.node.cordoned, h.node.byWinch, h.node.pods = true, false, h.node.pods && !drains
	w.changed(h)
	w.pending++
	w.after(w.duration(), func() { w.uncordon(h) })
}

// uncordon waits for a deleted Node to be back in service: Winch gives it the cordon of the old one.
func (w *world) uncordon(h *host) {
	if away := !h.node.exists || h.node.tainted; away && !h.gone && h.history.served && !h.node.cordoned && w.now.Sub(w.began) < patience/2 {
		w.after(retryTime, func() { w.uncordon(h) })
		return
	}
	w.say(h, "*** uncordoned by someone else")
	w.oracle.meddled(h)
	h.node.cordoned, h.node.byWinch = false, false
	w.changed(h)
	lifted := h.node.uid
	w.after(0, func() { w.uncordonSuccessor(h, lifted) })
}

// uncordonSuccessor is for a Node that is deleted before any operator has seen its cordon lifted. The next Node gets
// that cordon back, and the administrator lifts it again.
func (w *world) uncordonSuccessor(h *host, lifted types.UID) {
	switch {
	case w.operator == nil:
		w.after(time.Second, func() { w.uncordonSuccessor(h, lifted) })
	case h.node.uid != lifted:
		w.uncordon(h)
	default:
		w.pending--
	}
}

// release changes what all pools share, or one pool's own settings.
func (w *world) release() {
	if w.patches && len(w.updates) > 0 && slices.Max(w.updates) != sound {
		// The oracle could not tell which of two flaws a node has failed on.
		return
	}
	if w.oneIn(3) {
		w.pending++
		w.after(w.seconds(5, 30), w.healthCheck)
	}
	if w.operator != nil && w.oneIn(4) {
		w.operator.fuse = 1 + w.IntN(20)
	}
	p := pick(w, w.pools)
	before := p.target
	if w.oneIn(3) {
		w.retarget(p, before.shared, w.successor("o", *before.own))
		w.undo = func() { w.retarget(p, p.target.shared, before.own) }
	} else {
		w.retarget(p, w.successor("s", *before.shared), before.own)
		w.undo = func() { w.retarget(p, before.shared, p.target.own) }
	}
}

// successor has another kubelet, or else keeps the last one with any flaw that it has.
func (w *world) successor(prefix string, last part) *part {
	next := w.newPart(prefix, last)
	if w.oneIn(2) {
		next.payload = w.parts
	}
	switch {
	case !w.oneIn(3):
		next.kubelet, next.flaw = w.parts, pick(w, []flaw{sound, sound, sound, sound, crashes, mute, noPods})
	case last.flaw == sound, last.flaw == noPods:
		next.flaw = pick(w, []flaw{sound, noPods})
	}
	if next.flaw == noPods && !w.probes {
		// Nothing is promised of a flaw that only a pod shows.
		next.flaw = sound
	}
	return next
}

// mend replaces every flawed part.
func (w *world) mend() {
	w.pending--
	mended := func(prefix string, last *part) *part {
		if last.flaw == sound {
			return last
		}
		return w.newPart(prefix, part{kubelet: w.parts + 1, payload: last.payload})
	}
	shared := mended("s", w.pools[0].target.shared)
	for _, p := range w.pools {
		w.retarget(p, shared, mended("o", p.target.own))
	}
}

func (w *world) retarget(changed *pool, shared, own *part) {
	if w.log != nil {
		w.say(nil, fmt.Sprintf("*** release: %+v, and for %s %+v", *shared, changed.name, *own))
	}
	for _, p := range w.pools {
		before := p.target
		if p.target = revisionOf(shared, p.target.own); p == changed {
			p.target = revisionOf(shared, own)
		}
		if p.target != before {
			w.oracle.retargeted(p)
		}
	}
	w.publish()
}

func (w *world) publish() {
	if w.operator != nil {
		w.operator.publish()
	}
}

func (w *world) fleetChanged() {
	if w.operator != nil {
		w.operator.statusDue = true
	}
}

// resume is what an administrator does who is shown a halt.
func (w *world) resume() {
	if w.operator != nil && w.fleet.Halt() != "" && !w.readOnly {
		w.say(nil, "*** resume")
		w.oracle.resumed()
		w.operator.ledger.Resume(w.now)
	}
}
