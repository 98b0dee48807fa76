package ledger

import (
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/internal/rules/window"
)

// Goal is where the fleet is going, and at what pace.
type Goal struct {
	Target         record.Applied
	KubeletVersion string
	Registries     string
	Problem        reason.Cause
	Common
	// Pools are by name. A pool that hosts name and that is not here is missing.
	Pools map[string]PoolGoal
}

// PoolGoal is one pool's part of the goal.
type PoolGoal struct {
	Policy
	// Revision is empty while none can be rendered, and the pool's target then stays what it was.
	Revision string
	Services hostspec.Fingerprints
	// Problem says why the pool itself keeps its hosts from taking any revision, if it does.
	Problem reason.Cause
	// Invalid says that the problem leaves the pool with no policy either.
	Invalid bool
}

// Policy is the pace of one pool.
type Policy struct {
	MaxUnavailable intstr.IntOrString
	Window         window.Window
	// Paused holds the pool's revisions.
	Paused bool
	// After names the pools that take a shared change first.
	After []string
	// Soak is how long a change must have run there, or else on this pool's first node.
	Soak time.Duration
}

// Revision names a core by the digests of the part that all pools share and of its pool's own, which may be empty.
func Revision(shared, own string) string { return strings.TrimSuffix(shared+"/"+own, "/") }

func shared(revision string) string {
	part, _, _ := strings.Cut(revision, "/")
	return part
}

func own(revision string) string {
	_, part, _ := strings.Cut(revision, "/")
	return part
}

func (l *Ledger) target(pool string) string { return l.status.Pools[pool].Revision }

func (l *Ledger) behind(m Member) bool { return m.counts() && m.Runs != l.target(m.Pool) }

// SetGoal moves the fleet to a goal. A halt ends when what it was about is replaced.
func (l *Ledger) SetGoal(goal Goal, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	status := &l.status
	last := status.Target
	status.Target, status.KubeletVersion, status.Registries = goal.Target.Or(last), goal.KubeletVersion, goal.Registries
	status.ProblemReason, status.ProblemMessage = string(goal.Problem.Reason), goal.Problem.Message
	if status.Target.Agent != last.Agent {
		status.AgentHalt, l.canary = "", record.Key{}
	}
	l.setCommon(goal.Common)
	for name, wanted := range l.targets(goal) {
		pool := status.Pools[name]
		if wanted.Revision == "" || wanted.Revision == pool.Revision {
			continue
		}
		if shared(wanted.Revision) != shared(pool.Revision) {
			pool.FinishedAt = time.Time{}
		}
		if now.Before(pool.SoakFrom.Add(wanted.Soak)) {
			// What the new target keeps of the last one has not had its time.
			pool.Proved = pool.SoakAfter
		}
		pool.Revision, pool.Services, pool.SoakFrom = wanted.Revision, wanted.Services, time.Time{}
		status.Pools[name], l.costs = pool, nil
	}
	status.Halts = slices.DeleteFunc(status.Halts, func(halt record.Halt) bool {
		if halt.Revision == "" {
			// Format 1 halted payloads, and named no revision.
			return status.Target.Payload != last.Payload
		}
		target := l.target(halt.Pool)
		if !halt.Shared && !halt.Own {
			// The host failed on its way back to a revision that it had proved before.
			return target != halt.Revision
		}
		return halt.Shared && shared(target) != shared(halt.Revision) || halt.Own && own(target) != own(halt.Revision)
	})
	maps.DeleteFunc(status.Taking, func(_ string, attempt record.Attempt) bool { return attempt.To != l.target(attempt.Pool) })

	l.goal = &goal
	l.recount()
	clear(l.elected)
	l.findLost(now)
	l.findLostPatches()
	l.review(now)
	l.wakeAll()
	l.wake(l.early...)
	l.early = nil
}

// Ready reports whether the ledger knows enough to answer. If not, the hosts that ask are woken once it does.
func (l *Ledger) Ready(asking ...record.Key) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.goal == nil {
		l.early = append(l.early, asking...)
	}
	return l.goal != nil
}

// Resume lifts every halt.
func (l *Ledger) Resume(now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.status.Halts, l.status.AgentHalt, l.status.PatchHalt = nil, "", ""
	if l.goal != nil {
		l.review(now)
	}
	l.wakeAll()
}

// JoinsOnTarget reports whether a pool's new hosts take its target, as opposed to the settings that were last proved.
// They try a revision only when no joined host can.
func (l *Ledger) JoinsOnTarget(pool string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, halted := l.halt(pool); halted {
		return false
	}
	target := l.target(pool)
	return l.status.Pools[pool].Proved == target || l.pool(pool).able == 0 && (l.status.Proved == shared(target) || !l.anyAble())
}

func (l *Ledger) anyAble() bool {
	for name, p := range l.pools {
		if p.able > 0 && p.behindShared > 0 && l.target(name) != "" {
			return true
		}
	}
	return false
}
