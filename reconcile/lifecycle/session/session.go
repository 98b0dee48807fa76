// Package session is the operator's line to one host: its connection, the operation in flight, the agent's last
// report, and when to try again. It lives only as long as the process, and losing it costs only a little time.
package session

import (
	"context"
	"errors"
	"net/netip"
	"time"

	"golang.org/x/crypto/ssh"
	"k8s.io/utils/clock"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/ssh/remote"
	"github.com/winch-operator/winch/statemachine"
)

// Connection is a login to a host.
type Connection interface {
	Run(ctx context.Context, agent remote.Source, request hostspec.Request) (hostspec.Status, error)
	Upload(ctx context.Context, blobs ...remote.Source) error
	Leave(ctx context.Context) error
	HostKey() ssh.PublicKey
	Closed() <-chan struct{}
	Close()
}

// Dialer logs in to a host.
type Dialer func(context.Context, remote.Target, ssh.Signer) (Connection, error)

// SSH is the real dialer.
func SSH(ctx context.Context, target remote.Target, signer ssh.Signer) (Connection, error) {
	return remote.Dial(ctx, target, signer)
}

// Session is used only by its host's own passes, which never overlap. An operation is handed copies, and hands back
// a Result.
type Session struct {
	dial       Dialer
	clock      clock.Clock
	background func(operation func())

	connection Connection
	// login is the last one that succeeded. It outlasts the connection.
	login     Login
	operation *operation
	report    *Report
	// subject is what the host is now asked about.
	subject Subject
	failure Failure
}

// Login says where a host answered, and to which key.
type Login struct {
	Address netip.AddrPort
	// Key is the hash of the key.
	Key     string
	HostKey ssh.PublicKey
}

// Subject is what a report is of. A report on anything else does not count.
type Subject struct {
	Spec Spec
	// Route stands for the addresses, the port and the user.
	Route string
	// Outages counts the times that the Node has gone down or away.
	Outages int
}

// Spec stands for all that the agent was asked to compare the host with, and for the agent itself.
type Spec struct {
	Revision, Live, Agent string
	Hold                  hostspec.HoldKind
}

// Report is an answer of the agent.
type Report struct {
	hostspec.Status
	At time.Time
	// Key is that of the login, which decides whether old keys were to be revoked.
	Key     string
	subject Subject
}

// Result is how an operation ended.
type Result struct {
	Action  statemachine.Action
	Started time.Time
	Err     error
	// Status is nil unless the agent answered.
	Status *hostspec.Status
	// Repeated says that the status is just what the last report said.
	Repeated bool
	// Current says that the host is still asked what it was asked when the operation began.
	Current bool

	connection Connection
	login      Login
	// hangUp says that the connection is of no more use. keepReport says that the last report is still true.
	hangUp, keepReport bool
}

type operation struct {
	action  statemachine.Action
	subject Subject
	started time.Time
	cancel  context.CancelFunc
	done    chan Result
	// abandoned says that it was cancelled, and that its result is of no use.
	abandoned bool
}

// New gives a session that has background run each operation, after which it wants a pass.
func New(dial Dialer, clock clock.Clock, background func(operation func())) *Session {
	return &Session{dial: dial, clock: clock, background: background}
}

// Ask sets what the host is now asked about, and drops whatever was about something else.
func (s *Session) Ask(subject Subject) {
	before := s.subject
	s.subject = subject
	if subject != before {
		s.Interrupt()
	}
	if subject.Spec != before.Spec || subject.Route != before.Route {
		s.failure = Failure{}
	}
	if subject.Route != before.Route {
		s.Disconnect()
	}
	if s.operation == nil && s.connection != nil && closed(s.connection) {
		// The host may have restarted, or be another.
		s.hangUp()
		s.report = nil
	}
}

// Report gives the agent's last report, if it still counts.
func (s *Session) Report() *Report {
	if s.report == nil || s.report.subject != s.subject || s.report.Key != s.login.Key {
		return nil
	}
	return s.report
}

// ForgetReport has the agent asked again before anything more is done.
func (s *Session) ForgetReport() { s.report = nil }

// Connected reports whether a connection is open.
func (s *Session) Connected() bool { return s.connection != nil }

// Login is empty until a login has succeeded.
func (s *Session) Login() Login { return s.login }

// Doing gives the operation in flight, if any.
func (s *Session) Doing() statemachine.Action {
	if s.operation == nil {
		return ""
	}
	return s.operation.action
}

// Start runs work that needs no connection in the background.
func (s *Session) Start(ctx context.Context, action statemachine.Action, limit time.Duration, work func(context.Context) error) {
	s.start(ctx, action, limit, func(ctx context.Context) Result { return Result{Err: work(ctx), keepReport: true} })
}

func (s *Session) start(ctx context.Context, action statemachine.Action, limit time.Duration, run func(context.Context) Result) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	op := &operation{action: action, subject: s.subject, started: s.clock.Now(), cancel: cancel, done: make(chan Result, 1)}
	s.operation = op
	s.background(func() {
		defer cancel()
		result := run(ctx)
		if result.connection != nil && errors.Is(ctx.Err(), context.Canceled) {
			result.connection.Close()
		}
		op.done <- result
	})
}

// Collect takes in an operation that has ended since the last pass.
func (s *Session) Collect() (result Result, ended bool) {
	op := s.operation
	if op == nil {
		return Result{}, false
	}
	select {
	case result = <-op.done:
		s.operation = nil
	default:
		return Result{}, false
	}
	if op.abandoned && result.connection != nil {
		result.connection.Close()
	} else if result.connection != nil {
		s.hangUp()
		s.connection, s.login = result.connection, result.login
	}
	if result.hangUp {
		s.hangUp()
	}
	result.Action, result.Started, result.Current = op.action, op.started, op.subject.Spec == s.subject.Spec
	switch {
	case result.keepReport:
	case result.Status == nil || op.abandoned:
		s.report = nil
	default:
		result.Repeated = s.report != nil && s.report.sameAs(result.Status)
		// A change that restarts the kubelet takes the Node down itself, so an outage during the call does not void it.
		subject := op.subject
		subject.Outages = s.subject.Outages
		s.report = &Report{Status: *result.Status, At: s.clock.Now(), Key: s.login.Key, subject: subject}
	}
	return result, !op.abandoned
}

// Interrupt abandons an operation that only waits, because there is now something better to do.
func (s *Session) Interrupt() {
	if s.Doing().OnlyWaits() {
		s.abandon()
	}
}

// Disconnect drops all contact with the host. Its last report still counts, unless a call was cut short.
func (s *Session) Disconnect() {
	if s.operation != nil {
		s.abandon()
	}
	s.hangUp()
}

func (s *Session) abandon() {
	s.operation.abandoned = true
	s.operation.cancel()
}

func (s *Session) hangUp() {
	if s.connection != nil {
		s.connection.Close()
		s.connection = nil
	}
}

func closed(connection Connection) bool {
	select {
	case <-connection.Closed():
		return true
	default:
		return false
	}
}
