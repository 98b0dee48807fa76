package session

import (
	"context"
	"errors"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	"k8s.io/utils/clock"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/internal/ssh/remote"
	"github.com/winch-operator/winch/internal/ssh/sshkey"
	"github.com/winch-operator/winch/statemachine"
)

type connection struct {
	Connection
	closed chan struct{}
}

func (connection) Run(context.Context, remote.Source, hostspec.Request) (hostspec.Status, error) {
	return hostspec.Status{Installed: true}, nil
}
func (connection) HostKey() ssh.PublicKey    { return nil }
func (c connection) Closed() <-chan struct{} { return c.closed }
func (connection) Close()                    {}

type line struct {
	*Session
	ended, closed chan struct{}
	dials         int
}

// connect dials one address for each outcome, with two keys. No dial leaves the test.
func connect(t *testing.T, outcomes ...error) (*line, Result) {
	l := &line{ended: make(chan struct{}, 1), closed: make(chan struct{})}
	l.Session = New(func(_ context.Context, target remote.Target, _ ssh.Signer) (Connection, error) {
		l.dials++
		return connection{closed: l.closed}, outcomes[target.Address.Port()]
	}, clock.RealClock{}, func(operation func()) { go func() { operation(); l.ended <- struct{}{} }() })
	route := Route{Keys: []sshkey.Named{{Hash: "current"}, {Hash: "old"}}}
	for i := range outcomes {
		route.Addresses = append(route.Addresses, netip.AddrPortFrom(netip.IPv6Loopback(), uint16(i)))
	}
	l.Connect(t.Context(), statemachine.Connect, route)
	<-l.ended
	result, _ := l.Collect()
	return l, result
}

func TestEachAddressIsTriedAndASecondKeyOnlyWhereTheFirstIsRefused(t *testing.T) {
	silent := errors.New("no answer")
	l, result := connect(t, silent, nil, nil)
	require.NoError(t, result.Err)
	require.EqualValues(t, 1, l.Login().Address.Port())
	require.Equal(t, 2, l.dials)

	l, result = connect(t, silent, remote.ErrLoginRefused)
	require.ErrorIs(t, result.Err, remote.ErrLoginRefused, "a server's answer says more than silence")
	require.Equal(t, 3, l.dials)
}

func TestWhenAReportStopsCounting(t *testing.T) {
	for name, test := range map[string]struct {
		then   func(*line)
		counts bool
	}{
		"Winch hangs up":         {func(l *line) { l.Disconnect() }, true},
		"the host hangs up":      {func(l *line) { close(l.closed); l.Ask(Subject{}) }, false},
		"the spec changes":       {func(l *line) { l.Ask(Subject{Spec: Spec{Revision: "new"}}) }, false},
		"the address changes":    {func(l *line) { l.Ask(Subject{Route: "new"}) }, false},
		"the Node goes down":     {func(l *line) { l.Ask(Subject{Outages: 1}) }, false},
		"the host falls silent":  {func(l *line) { l.Fail(Failure{Cause: reason.Unreachable.Because("No answer.")}, Redial) }, false},
		"a service fails, there": {func(l *line) { l.Fail(Failure{Cause: reason.Cause{Message: "It exits."}, Answered: true}, Retry) }, true},
	} {
		l, _ := connect(t, nil)
		l.Call(t.Context(), statemachine.Plan, Call{})
		<-l.ended
		l.Collect()
		require.NotNil(t, l.Report())
		test.then(l)
		require.Equal(t, test.counts, l.Report() != nil, name)
	}
}

func TestFailedLastCheckCallsTheRequestOff(t *testing.T) {
	l, _ := connect(t, nil)
	late := errors.New("a pod has come")
	l.Call(t.Context(), statemachine.Apply, Call{Before: func(context.Context) error { return late }})
	<-l.ended
	result, _ := l.Collect()
	require.ErrorIs(t, result.Err, late)
	require.Nil(t, result.Status)
}

func TestInterruptedDrainEndsAtOnceAndGivesNoResult(t *testing.T) {
	l, _ := connect(t, nil)
	l.Start(t.Context(), statemachine.Drain, time.Hour, func(ctx context.Context) error { <-ctx.Done(); return nil })
	l.Interrupt()
	<-l.ended
	_, ended := l.Collect()
	require.False(t, ended)
	require.Empty(t, l.Doing())
}
