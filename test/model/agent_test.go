package model

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/winch-operator/winch/internal/hostspec"
)

// feature is how far the Containers feature has come.
type feature int

const (
	missing feature = iota
	awaitsBoot
	enabled
)

// machine is a Windows host with its agent.
type machine struct {
	on      bool
	boots   int
	feature feature
	// core is the applied revision, previous the one to go back to, and staged the one whose files it holds besides.
	core, previous, staged revision
	live                   int
	hold                   hostspec.HoldKind
	// starts counts the kubelet's starts, and orders the requests on their way that may change the core or stop it.
	starts, orders int
	starting       bool
	servicing
}

// request is what the agent is sent, with the revision that it names.
type request struct {
	*hostspec.Request
	core revision
}

func (w *world) requestOf(sent hostspec.Request) request {
	r := request{Request: &sent}
	if sent.Spec.Core != nil && sent.Verb != hostspec.Remove {
		r.core = w.revisions[sent.Spec.Core.Revision]
	}
	return r
}

func (r request) String() string {
	words := []string{string(r.Verb), r.core.name, string(r.Hold), r.Patch.Install}
	for word, holds := range map[string]bool{"drained": r.Drained, "stage-only": r.StageOnly, "go-back": r.GoBack, "rejoin": r.Rejoin} {
		if holds {
			words = append(words, word)
		}
	}
	slices.Sort(words[2:])
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
}

// live stands for the whole live part of the spec.
func (r request) live() int {
	live, _ := strconv.Atoi(r.Spec.Live.Keys.Authorize)
	return live
}

func (m *machine) wayBack(r request) revision {
	if r.Proved == m.core.name {
		return revision{}
	}
	return m.previous
}

// measured gives the core that a request measures the host against.
func (m *machine) measured(r request) revision {
	switch back := m.wayBack(r); {
	case r.GoBack && back.name != "":
		return back
	case r.GoBack, r.core.name == "":
		return m.core
	default:
		return r.core
	}
}

func (m *machine) restartsKubelet(core revision) bool {
	return m.core.name != "" && !m.core.sameKubelet(core)
}

// accepts reports whether a request puts the host on another core.
func (m *machine) accepts(r request) bool {
	core := m.measured(r)
	changes := (r.Verb == hostspec.Apply || r.Verb == hostspec.Reboot) && core.name != m.core.name && !r.StageOnly
	return changes && (r.Drained || m.feature != missing && !m.restartsKubelet(core))
}

func (h *host) status(r request) hostspec.Status {
	core := h.measured(r)
	isNew, leaving := core.name != h.core.name, r.GoBack && h.wayBack(r).name != ""
	s := hostspec.Status{
		Identity: hostspec.Identity{NodeName: h.key.Name, BootID: strconv.Itoa(h.boots)}, Installed: h.core.name != "",
		Revision: h.core.name, HasPrevious: h.previous.name != "", RebootNeeded: h.feature == awaitsBoot, Hold: h.hold, Patch: h.run.status(),
	}
	if isNew && core.name != h.staged.name && core.name != h.previous.name {
		s.MissingBlobs = []string{core.name}
	}
	if h.restartsKubelet(core) {
		s.Disruptive = append(s.Disruptive, hostspec.RestartService.Of("kubelet"))
	}
	if h.feature == missing {
		s.Disruptive = append(s.Disruptive, hostspec.InstallFeature.Of(""))
	}
	crashes := h.feature == enabled && h.core.has(crashes)
	if crashes && !leaving {
		s.Problem = &hostspec.Problem{Kind: hostspec.ServiceFailed, Message: "The kubelet exits."}
	}
	if h.live != r.live() || crashes || isNew && !r.StageOnly && len(s.Disruptive)+len(s.MissingBlobs) == 0 {
		s.Live = []hostspec.Change{hostspec.StageFiles.Of("")}
	}
	return s
}

// obey is the agent at work. The uploads that a request needs come with it.
func (w *world) obey(h *host, r request) hostspec.Status {
	if r.Verb == hostspec.Patch {
		w.orderPatch(h, r)
	}
	if r.Verb == hostspec.Plan || r.Verb == hostspec.Patch {
		return h.status(r)
	}
	h.previous, h.hold = h.wayBack(r), r.Hold
	switch r.Verb {
	case hostspec.Hold:
		return hostspec.Status{}
	case hostspec.Remove:
		w.oracle.disturbed(h, "cleaned")
		h.machine = machine{on: true, boots: h.boots, feature: h.feature, starts: h.starts + 1, orders: h.orders}
		w.expectReport(h)
		return hostspec.Status{Removed: true}
	}
	h.live, h.staged = r.live(), h.measured(r)
	if h.accepts(r) {
		w.accept(h, r)
	} else if r.GoBack && h.staged == h.core {
		h.previous = revision{}
	}
	if r.Rejoin {
		w.oracle.restarted(h)
		w.restartKubelet(h, time.Second)
	}
	answer := h.status(r)
	if r.Verb == hostspec.Reboot && r.BootID == answer.Identity.BootID {
		w.oracle.disturbed(h, "restarted")
		h.on = false
		w.after(bootTime, func() { w.boot(h) })
		w.expectReport(h)
	}
	return answer
}

func (w *world) accept(h *host, r request) {
	from, to := h.core, h.measured(r)
	restarts := from.name == "" || h.restartsKubelet(to)
	w.say(h, "takes", to.name)
	if restarts {
		w.oracle.disturbed(h, "given another kubelet")
		w.restartKubelet(h, w.seconds(1, 3))
	}
	switch h.core = to; {
	case r.GoBack:
		h.previous = revision{}
	case h.previous.name == "":
		h.previous = from
	}
	h.feature = max(h.feature, awaitsBoot)
	w.oracle.took(h, from, r.GoBack)
}

func (w *world) boot(h *host) {
	h.on, h.boots = true, h.boots+1
	w.finishUpdates(h)
	if h.feature == awaitsBoot {
		h.feature = enabled
	}
	w.restartKubelet(h, w.seconds(1, 3))
}
