package remote

import (
	"context"
	"errors"
	"io"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/test/simhost"
)

func TestAgentAndSFTPSessionAreReused(t *testing.T) {
	for _, knobs := range []simhost.Knobs{{}, {RoundTrip: time.Millisecond}} {
		f := newFixture(t, answering, knobs)
		conn := f.dial()
		var uploading sync.WaitGroup
		uploading.Go(func() { assert.NoError(t, conn.Upload(t.Context(), randomSource(1<<20))) })
		for range 12 {
			status, err := plan(t.Context(), conn)
			require.NoError(t, err)
			assert.Equal(t, "boot", status.Identity.BootID)
		}
		uploading.Wait()
		assert.Equal(t, 1, f.uploads(".exe.part"))
		assert.Equal(t, 1, f.Show().SFTPSessions)

		require.NoError(t, conn.Leave(t.Context()))
		require.NoError(t, conn.Leave(t.Context()))
		assert.NotContains(t, f.Show().Directories, f.Home()+`\winch`)
	}
}

func TestCutInMidCommandIsToldFromFailure(t *testing.T) {
	var f *fixture
	f = newFixture(t, func(context.Context, io.Writer) error {
		f.CutSSH()
		return nil
	}, simhost.Knobs{})
	conn := f.dial()
	for range 2 {
		_, err := plan(t.Context(), conn)
		require.ErrorIs(t, err, ErrCut)
	}
	assert.ErrorIs(t, conn.Upload(t.Context(), randomSource(1)), ErrCut)
	assert.Equal(t, 1, f.Show().SSHCommands)
}

func TestCutAtAnyMomentIsACut(t *testing.T) {
	for offset, err := int64(1), ErrCut; err != nil; offset += 37 {
		f := newFixture(t, answering, simhost.Knobs{})
		conn := f.dial()
		f.Tune(func(k *simhost.Knobs) { k.CutAfterBytes = offset })
		if _, err = plan(t.Context(), conn); err != nil {
			require.ErrorIs(t, err, ErrCut, "after %d bytes", offset)
		}
		f.Close()
	}
}

func TestCommandEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	f := newFixture(t, func(process context.Context, _ io.Writer) error {
		cancel()
		<-process.Done()
		return nil
	}, simhost.Knobs{})
	conn := f.dial()
	_, err := plan(ctx, conn)
	require.ErrorIs(t, err, context.Canceled)
	<-conn.Closed()
}

func TestAgentThatNeverRunsIsSentTwiceAndNoMore(t *testing.T) {
	f := newFixture(t, func(context.Context, io.Writer) error { return errors.New("blocked \x1b[2J\nby policy") }, simhost.Knobs{})
	_, err := plan(t.Context(), f.dial())
	require.ErrorIs(t, err, ErrAgentFailed)
	assert.ErrorContains(t, err, "blocked [2J by policy")
	assert.Equal(t, 2, f.uploads(".exe.part"))
	assert.NotContains(t, f.Show().Files, f.Home()+`\winch\request.json`)
}

func TestNonsenseIsRefused(t *testing.T) {
	for _, reply := range []simhost.Reply{simhost.GarbageReply, simhost.EndlessReply} {
		_, err := plan(t.Context(), newFixture(t, answering, simhost.Knobs{Reply: reply}).dial())
		require.ErrorIs(t, err, ErrBadReply, reply)
		assert.NotErrorIs(t, err, ErrCut)
	}
}

func TestOversizedRequestIsNotSent(t *testing.T) {
	f := newFixture(t, answering, simhost.Knobs{})
	spec := hostspec.Spec{Live: hostspec.Live{TrustedRoots: [][]byte{make([]byte, hostspec.MaxRequestBytes*3/4)}}}
	_, err := f.dial().Run(t.Context(), sourceOf(agentImage), hostspec.Request{Spec: spec})
	require.ErrorContains(t, err, "the limit is")
	assert.Empty(t, f.Journal(simhost.FileUploaded))
}
