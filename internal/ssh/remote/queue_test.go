package remote

import (
	"context"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// server greets each connection, unless its greeting is empty.
func server(greeting string) func(context.Context) (net.Conn, error) {
	return func(context.Context) (net.Conn, error) {
		ours, theirs := net.Pipe()
		if greeting != "" {
			go func() { _, _ = io.WriteString(theirs, greeting) }()
		}
		return ours, nil
	}
}

func TestAQueueHoldsBackOnlyForHostsThatAreBusy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const greeting = "SSH-2.0-OpenSSH_for_Windows_9.5\r\n"
		queue := NewQueue(1, time.Minute)
		connect := func() (net.Conn, time.Duration) {
			start := time.Now()
			conn, err := queue.connect(t.Context(), server(greeting))
			require.NoError(t, err)
			heard := make([]byte, len(greeting))
			_, err = io.ReadFull(conn, heard)
			require.NoError(t, err)
			require.Equal(t, greeting, string(heard))
			return conn, time.Since(start)
		}

		for range 100 {
			go func() { _, _ = queue.connect(t.Context(), server("")) }()
		}
		synctest.Wait()
		first, waited := connect()
		require.Zero(t, waited, "silent hosts take no place")

		time.AfterFunc(time.Second, func() { _ = first.Close() })
		_, waited = connect()
		require.Equal(t, time.Second, waited, "a place is free once its connection is closed")

		_, waited = connect()
		require.Equal(t, time.Minute, waited, "a slow host gives its place up")
	})
}
