package lifecycle

import (
	"math/rand/v2"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/winch-operator/winch/reconcile/lifecycle/session"
	"github.com/winch-operator/winch/statemachine"
)

// checkInterval is how often a Ready host is compared with its spec. Its agent repairs drift in between.
const checkInterval = 15 * time.Minute

// tracked is what the controller knows of a host only while this process lives. Losing it costs a little time and
// nothing else.
type tracked struct {
	uid     types.UID
	session *session.Session
	route   route
	checkAt time.Time
	// checksOften says that the host's pool acts on a pending restart.
	checksOften bool

	watch      statemachine.NodeWatch
	draining   draining
	proving    proving
	proofWatch statemachine.ProofWatch
	shown      shownReason
	queue      statemachine.Queue

	// repaired is the UID of the last Node whose cut-off pods were deleted.
	repaired types.UID
	// searchBackoff paces the tries of a search or a download of updates that keeps failing.
	searchBackoff session.Backoff
	// failingSince is the start of the first operation that failed, while the session has a failure.
	failingSince time.Time
	// noKubeletAt is the start of the last call that found no kubelet running.
	noKubeletAt time.Time
	// lostAt is when the record was found missing, and released says that Winch deleted it.
	lostAt   time.Time
	released bool
	// unwritable says that the last write of the record or of the Node was refused.
	unwritable bool
	// recordVersion and nodeVersion are those of our last writes.
	recordVersion, nodeVersion string
}

// scheduleCheck spreads checks out, so that hosts which joined together are not checked together.
func (t *tracked) scheduleCheck(now time.Time, interval time.Duration) {
	if t.checksOften {
		interval = policyCheckInterval
	}
	t.checkAt = now.Add(interval + rand.N(interval/4))
}
