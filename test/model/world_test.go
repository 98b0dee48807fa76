package model

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/host/ledger"
	"github.com/winch-operator/winch/internal/host/record"
)

// The model's times are shorter than the real ones, in the same order, so that a history has few idle passes.
const (
	bootTime      = 8 * time.Second
	nodeGrace     = 12 * time.Second
	heartbeatTime = 25 * time.Second
	verifyTimeout = 45 * time.Second
	soakTime      = 90 * time.Second
	// The window is open for the first half of every cycle.
	windowCycle = 4 * time.Minute
)

var epoch = time.Date(2027, time.January, 1, 0, 0, 0, 0, time.UTC)

// flaw is what is wrong with a release.
type flaw int

const (
	sound flaw = iota
	// crashes is a kubelet that exits, which the agent sees.
	crashes
	// mute is a kubelet that runs and never reports, which the agent does not see.
	mute
	// noPods is a Node that stays Ready while no pod can start.
	noPods
)

// part is the half of a revision that all pools share, or the half that is one pool's own.
type part struct {
	name string
	// kubelet differs between two parts if going from one to the other restarts the kubelet.
	kubelet int
	// payload differs between two shared parts if the operator cannot offer both.
	payload int
	flaw    flaw
}

type revision struct {
	shared, own *part
	name        string
}

func (r revision) has(f flaw) bool { return r.name != "" && (r.shared.flaw == f || r.own.flaw == f) }

func (r revision) flawed() bool {
	return r.name != "" && (r.shared.flaw != sound || r.own.flaw != sound)
}

func (r revision) sameKubelet(other revision) bool {
	return r.shared.kubelet == other.shared.kubelet && r.own.kubelet == other.own.kubelet
}

func revisionOf(shared, own *part) revision {
	return revision{shared, own, ledger.Revision(shared.name, own.name)}
}

type pool struct {
	name string
	// target is what the administrator wants, and proved what the operator keeps for new hosts.
	target, proved revision
	budget         int
	percent        bool
	window, paused bool
	after          *pool
	soak           time.Duration
}

// node is a Node object.
type node struct {
	exists, ready, tainted bool
	cordoned, byWinch      bool
	heartbeat              time.Time
	pods                   bool
	uid                    types.UID
	created                time.Time
	// labels and annotations are as Winch last wrote them.
	labels, annotations map[string]string
}

func (w *world) newNode() node {
	w.parts++
	return node{exists: true, uid: types.UID(strconv.Itoa(w.parts)), created: w.now, labels: windowsLabel}
}

// wishes are what an administrator has asked for a host.
type wishes struct{ paused, maintenance, reboot, patch, unlisted, deleted bool }

type host struct {
	key     record.Key
	address netip.Addr
	pool    *pool
	machine
	node node
	wishes
	// stored is all that outlives an operator, and gone says that the record has been deleted.
	stored  record.Record
	version int
	gone    bool
	// shownObject and shownNode are what the API server last showed, until something changes.
	shownObject client.Object
	shownNode   *corev1.Node
	// due says that a pass is queued, and timer when the last one asked for the next.
	due    bool
	timer  time.Time
	worker worker

	// unreachable cuts SSH, hung stops the kubelet's reports, and blocked has a disruption budget refuse evictions.
	unreachable, hung, blocked bool
	// checked says that an order is on its way for which the node was found empty.
	checked bool
	// idle says that the scheduler puts no pods here.
	idle, beatDue bool
	history       history
}

func (h *host) serves() bool {
	return h.node.exists && h.node.ready && !h.node.tainted && !h.node.cordoned
}

type event struct {
	at     time.Time
	happen func()
}

type world struct {
	*rand.Rand
	began, now time.Time
	// events are sorted, the next one last.
	events []event

	pools []*pool
	hosts []*host
	// revisions are all that an operator has rendered, by name.
	revisions map[string]revision
	parts     int
	live      int
	// patches says that the history is about Windows' updates, and updates are those on offer.
	patches bool
	updates []flaw
	// probes says that probe pods are on, and refusing that kubelets refuse them.
	probes, refusing bool
	paused           bool
	// fleet is the stored status, and readOnly says that it cannot be written.
	fleet    record.Fleet
	readOnly bool

	// pending counts the faults that have yet to begin or end. undo takes back the last release.
	pending, struck int
	undo            func()

	// operator is nil while none runs.
	operator *operator
	oracle   oracle
	// running is the worker that was last resumed.
	running *worker
	// log is nil unless the history is to be told.
	log *strings.Builder
}

func (w *world) say(h *host, what ...any) {
	if w.log == nil {
		return
	}
	who := "fleet"
	if h != nil {
		who = h.key.Name
	}
	fmt.Fprintf(w.log, "%7s %-5s %s", w.now.Sub(epoch), who, fmt.Sprintln(what...))
}

func (w *world) at(moment time.Time, happen func()) {
	i, _ := slices.BinarySearchFunc(w.events, moment, func(e event, moment time.Time) int { return cmp.Or(moment.Compare(e.at), 1) })
	w.events = slices.Insert(w.events, i, event{moment, happen})
}

func (w *world) after(wait time.Duration, happen func()) { w.at(w.now.Add(wait), happen) }

// step lets the next event happen, and the operator do all that it is woken for.
func (w *world) step() {
	next := w.events[len(w.events)-1]
	w.events, w.now = w.events[:len(w.events)-1], next.at
	next.happen()
	if w.operator != nil {
		w.operator.work()
	}
	w.oracle.atRest()
}

func (w *world) oneIn(n int) bool { return w.IntN(n) == 0 }

func (w *world) seconds(least, most int) time.Duration {
	return time.Duration(least+w.IntN(most-least+1)) * time.Second
}

// changed is the watch event for a host's record or Node. The scheduler sees it too.
func (w *world) changed(h *host) {
	if h.serves() && !h.idle {
		h.bindPod()
	}
	h.shownObject, h.shownNode, h.due = nil, nil, true
}

// bindPod leaves out a pod that comes between the last check of a drain and the order's arrival: nothing could see it.
func (h *host) bindPod() { h.node.pods = h.node.pods || h.node.exists && !h.checked }

func (w *world) hostNamed(name string) *host {
	for _, h := range w.hosts {
		if h.key.Name == name {
			return h
		}
	}
	return nil
}

func (h *host) kubeletReports() bool {
	return h.on && h.feature == enabled && h.core.name != "" && !h.hung && !h.core.has(crashes) && !h.core.has(mute)
}

// restartKubelet ends the kubelet that runs, and starts another after a while. The Node stays Ready for its grace time.
func (w *world) restartKubelet(h *host, wait time.Duration) {
	h.starts++
	starts := h.starts
	h.starting = true
	w.after(wait, func() {
		if h.starts == starts {
			h.starting = false
			w.report(h, true)
		}
	})
	w.expectReport(h)
}

func (w *world) expectReport(h *host) {
	last := h.node.heartbeat
	w.after(nodeGrace, func() {
		if h.node.ready && h.node.heartbeat.Equal(last) {
			h.node.ready = false
			w.say(h, "goes NotReady")
			w.changed(h)
		}
	})
}

// report is a kubelet's word to the API server. It registers its Node only as it starts.
func (w *world) report(h *host, starting bool) {
	if h.gone || h.starting || !h.kubeletReports() || !h.node.exists && !starting {
		return
	}
	if h.orders > 0 {
		// The model leaves out a report between an order and the kubelet's end: nothing tells it from the next kubelet's.
		w.after(time.Second, func() { w.report(h, starting) })
		return
	}
	if !h.node.exists {
		h.node = w.newNode()
		h.node.tainted = true
	}
	h.node.ready, h.node.heartbeat = true, w.now
	w.say(h, "reports Ready")
	w.oracle.reported(h)
	w.changed(h)
}

// beat brings the routine report of a kubelet. It comes only where one is waited for: elsewhere it would hide a lost wake-up.
func (w *world) beat(h *host) {
	if h.beatDue {
		return
	}
	h.beatDue = true
	w.after(heartbeatTime, func() {
		h.beatDue = false
		w.report(h, false)
	})
}
