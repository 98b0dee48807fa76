package contract

import (
	"io"
	"io/fs"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/agent"
)

var diagnosticPromises = []promise{
	{name: "a file that is open for sharing can still be written and renamed", check: func(t *testing.T, h host) {
		writer, err := h.peer.Create(h.dir + "a.log")
		require.NoError(t, err)
		reader, err := h.OpenShared(h.dir + "A.LOG")
		require.NoError(t, err)
		defer reader.Close()
		require.NoError(t, second(io.WriteString(writer, "a line")))
		require.NoError(t, writer.Close())
		require.NoError(t, h.peer.Rename(h.dir+"a.log", h.dir+"older.log"))
		text, err := io.ReadAll(reader)
		require.NoError(t, err)
		assert.Equal(t, "a line", string(text))
		assert.ErrorIs(t, second(h.OpenShared(h.dir+"a.log")), fs.ErrNotExist)
		assert.ErrorIs(t, second(h.OpenShared(h.dir+`absent\a.log`)), fs.ErrNotExist)
	}},
	{name: "an event log that does not exist is an error", check: func(t *testing.T, h host) {
		assert.Error(t, h.Events("No such log", func(agent.Event) bool { return true }))
	}},
	{name: "the System log has events, newest first", needs: eventLog, check: func(t *testing.T, h host) {
		var events []agent.Event
		require.NoError(t, h.Events("System", func(event agent.Event) bool {
			events = append(events, event)
			return len(events) < 20
		}))
		require.NotEmpty(t, events)
		for i, event := range events {
			assert.Equal(t, events[0].Record-uint64(i), event.Record)
			assert.NotEmpty(t, event.Provider)
			assert.WithinDuration(t, time.Now(), event.Time, 365*24*time.Hour)
		}
	}},
}
