package lifecycle

import (
	"context"
	"math/rand/v2"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/ssh/remote"
	"github.com/winch-operator/winch/statemachine"
)

// checkInterval is how often a Ready host is compared with its spec. Its agent repairs drift in between.
const checkInterval = 15 * time.Minute

// session is what the driver knows of a host only while this process lives. Losing it costs a little time and
// nothing else. Only the host's own passes touch it: an operation is handed copies, and hands back an outcome.
type session struct {
	uid  types.UID
	wake func()

	link *link
	op   *operation
	// goal identifies the spec that answer and failure are about.
	goal    string
	answer  *answer
	failure failure
	drained bool
	checkAt time.Time

	node  nodeWatch
	shown shownReason
	// askedAt is when the last operation began, and noKubeletAt the last that found no kubelet running.
	askedAt, noKubeletAt time.Time
	// lostAt is when the record was found missing, and released says that Winch deleted it.
	lostAt   time.Time
	released bool
	// recordVersion and nodeVersion are those of our last writes.
	recordVersion, nodeVersion string
}

// answer is the agent's last.
type answer struct {
	hostspec.Status
	at time.Time
	// login is the hash of the key with which it was asked, which decides what it was asked to revoke.
	login string
}

// link is an open connection.
type link struct {
	*remote.Host
	// login is the hash of the key that opened it.
	login string
	route route
}

func (l *link) closed() bool {
	select {
	case <-l.Closed():
		return true
	default:
		return false
	}
}

// operation is work in the background.
type operation struct {
	action statemachine.Action
	cancel context.CancelFunc
	done   chan outcome
	// abandoned says that it was cancelled, and that its outcome is of no use.
	abandoned bool
}

// outcome is how an operation ended. At most one field is set, and none if the host has gone down as it was told to.
type outcome struct {
	link   *link
	status *hostspec.Status
	err    error
}

func newSession(uid types.UID, wake func()) *session {
	s := &session{uid: uid, wake: wake}
	s.checked()
	return s
}

// checked schedules the next check, spread out so that hosts which joined together are not checked together.
func (s *session) checked() {
	s.checkAt = time.Now().Add(checkInterval + rand.N(checkInterval/4))
}

// start runs an operation in the background. Its end asks for a pass.
func (s *session) start(ctx context.Context, action statemachine.Action, run func(context.Context) outcome) {
	ctx, cancel := context.WithTimeout(ctx, deadline(action))
	op := &operation{action: action, cancel: cancel, done: make(chan outcome, 1)}
	s.op, s.askedAt = op, time.Now()
	go func() {
		defer cancel()
		result := run(ctx)
		if result.link != nil && ctx.Err() != nil {
			result.link.Close()
		}
		op.done <- result
		s.wake()
	}()
}

// finished gives the outcome of an operation that has ended since the last pass.
func (s *session) finished() (statemachine.Action, outcome, bool) {
	if s.op == nil {
		return "", outcome{}, false
	}
	select {
	case result := <-s.op.done:
		op := s.op
		s.op = nil
		if op.abandoned && result.link != nil {
			result.link.Close()
		}
		return op.action, result, !op.abandoned
	default:
		return "", outcome{}, false
	}
}

// interrupt abandons an operation that only waits, because there is now something better to do.
func (s *session) interrupt() {
	if s.op != nil && (s.op.action == statemachine.Await || s.op.action == statemachine.Drain) {
		s.abandon()
	}
}

func (s *session) abandon() {
	s.op.abandoned = true
	s.op.cancel()
}

func (s *session) hangUp() {
	if s.link != nil {
		s.link.Close()
		s.link = nil
	}
}

// rest drops all contact with the host.
func (s *session) rest() {
	if s.op != nil {
		s.abandon()
	}
	s.hangUp()
	s.answer, s.failure = nil, failure{}
}

func (s *session) needsCertificate() bool {
	return s.link != nil && s.answer != nil && s.answer.NeedsCertificate
}

// aheadOf reports whether the cache has yet to show one of our own writes. Acting on such a read could, say,
// order a restart that has already been made.
func (s *session) aheadOf(object client.Object, node *corev1.Node) bool {
	return newer(s.recordVersion, object) || node != nil && newer(s.nodeVersion, node)
}

func newer(version string, object client.Object) bool {
	order, err := resourceversion.CompareResourceVersion(version, object.GetResourceVersion())
	return err == nil && order > 0
}
