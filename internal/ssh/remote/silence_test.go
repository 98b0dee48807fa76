package remote

import (
	"context"
	"io"
	"net"
	"os"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/winch-operator/winch/test/simhost"
)

// wire is the way from a host to the operator. Once it hangs, it loses every byte.
type wire struct {
	to   io.Writer
	hung atomic.Bool
}

func (w *wire) Write(data []byte) (int, error) {
	if w.hung.Load() {
		return len(data), nil
	}
	return w.to.Write(data)
}

// pipeToHost gives a connection to an SSH server in memory, so that the time on it is synctest's and not the machine's.
func pipeToHost(hung bool) (net.Conn, *wire) {
	operator, near := net.Pipe()
	far, host := net.Pipe()
	back := &wire{to: near}
	back.hung.Store(hung)
	go func() { _, _ = io.Copy(back, far) }()
	go func() {
		_, _ = io.Copy(far, near)
		_ = far.Close()
	}()
	go func() {
		config := &ssh.ServerConfig{NoClientAuth: true}
		config.AddHostKey(newSigner())
		if _, _, requests, err := ssh.NewServerConn(host, config); err == nil {
			ssh.DiscardRequests(requests)
		}
	}()
	return operator, back
}

func TestSilentHostDoesNotHoldALogin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		conn, _ := pipeToHost(true)
		_, err := logIn(t.Context(), conn, Target{}, newSigner())
		require.ErrorIs(t, err, os.ErrDeadlineExceeded)
		assert.Equal(t, maxSilence, time.Since(began))
	})
}

func TestLoginEndsWithItsContext(t *testing.T) {
	f := newFixture(t, answering, simhost.Knobs{Silent: true})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result := make(chan error)
	go func() {
		_, err := Dial(ctx, f.target(), f.signer)
		result <- err
	}()
	// The client's greeting shows that it is past the TCP connection.
	require.Eventually(t, func() bool { return f.Show().BytesReceived > 0 }, time.Minute, time.Millisecond)
	cancel()
	assert.ErrorIs(t, <-result, context.Canceled)
}

func TestIdleConnectionIsKeptAliveAndAHungOneClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conn, back := pipeToHost(false)
		host, err := logIn(t.Context(), conn, Target{}, newSigner())
		require.NoError(t, err)
		defer host.Close()
		select {
		case <-host.Closed():
			t.Fatal("an idle connection was closed")
		case <-time.After(10 * maxSilence):
		}

		back.hung.Store(true)
		select {
		case <-host.Closed():
		case <-time.After(maxSilence + time.Second):
			t.Fatal("a hung connection was kept")
		}
	})
}

func TestCallOnAConnectionThatFallsSilentIsACut(t *testing.T) {
	f := newFixture(t, answering, simhost.Knobs{})
	conn := f.dial()
	f.HangSSH()
	// This spares the wait for the silence to run out.
	require.NoError(t, conn.conn.SetReadDeadline(time.Now()))
	_, err := plan(t.Context(), conn)
	require.ErrorIs(t, err, ErrCut)
	<-conn.Closed()
}
