package remote

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pkg/sftp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/test/bench/figure"
	"github.com/winch-operator/winch/test/simhost"
)

func TestCutUploadResendsOnlyTheUnfinishedFile(t *testing.T) {
	const size = 1 << 20
	f := newFixture(t, answering, simhost.Knobs{CutAfterBytes: size * 3 / 2})
	first, second := randomSource(size), randomSource(size)
	require.ErrorIs(t, f.dial().Upload(t.Context(), first, second), ErrCut)
	assert.NotContains(t, f.Show().Files, f.Home()+`\winch\`+second.SHA256+".blob")

	// The host lets go of the unfinished file once it notices the cut.
	f.await(func(host simhost.Snapshot) bool { return host.OpenConnections == 0 && len(host.Processes) == 1 })
	before := f.Show().BytesReceived
	require.NoError(t, f.dial().Upload(t.Context(), first, second))
	assert.InEpsilon(t, size, f.Show().BytesReceived-before, 0.05)
	for _, blob := range []Source{first, second} {
		data, err := f.ReadFile(f.Home() + `\winch\` + blob.SHA256 + ".blob")
		require.NoError(t, err)
		assert.Equal(t, blob.SHA256, sourceOf(data).SHA256)
	}
}

func TestFullDiskIsNamedAndNotLeftFull(t *testing.T) {
	f := newFixture(t, answering, simhost.Knobs{})
	f.SetFreeBytes(100 << 10)
	conn := f.dial()
	require.ErrorIs(t, conn.Upload(t.Context(), randomSource(1<<20)), ErrDiskFull)
	assert.NoError(t, conn.Upload(t.Context(), randomSource(90<<10)))
}

func TestSourceOfTheWrongSizeIsNotDelivered(t *testing.T) {
	f := newFixture(t, answering, simhost.Knobs{})
	short := randomSource(10)
	short.Size++
	require.ErrorContains(t, f.dial().Upload(t.Context(), short), "10 bytes instead of 11")
	assert.Equal(t, []string{simhost.AuthorizedKeysPath}, f.Show().Files)
}

func TestHungUploadsBlockNoOther(t *testing.T) {
	blob := randomSource(1 << 20)
	ctx, cancel := context.WithCancel(t.Context())
	var hung sync.WaitGroup
	for range maxWideUploads {
		conn := newFixture(t, answering, simhost.Knobs{HangAfterBytes: 64 << 10}).dial()
		hung.Go(func() { assert.Error(t, conn.Upload(ctx, blob)) })
	}
	require.Eventually(t, func() bool { return len(wideUploads) == maxWideUploads }, time.Minute, time.Millisecond)
	other := newFixture(t, answering, simhost.Knobs{}).dial()
	depth, _ := other.pipeline(blob.Size)
	assert.Equal(t, narrowPipeline, depth)
	assert.NoError(t, other.Upload(t.Context(), blob))
	cancel()
	hung.Wait()
	assert.Empty(t, wideUploads)
}

func TestUploadWaitsForAPlaceNoLongerThanItsCallLasts(t *testing.T) {
	defer func(places chan struct{}) { wideUploads = places }(wideUploads)
	for _, want := range []error{context.Canceled, ErrCut} {
		synctest.Test(t, func(t *testing.T) {
			wideUploads = make(chan struct{}) // It has no place to give.
			host := hostInMemory(t)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			result := make(chan error, 1)
			go func() { result <- host.Upload(ctx, randomSource(1<<20)) }()
			synctest.Wait()
			require.Empty(t, result)

			if errors.Is(want, ErrCut) {
				host.Close()
			} else {
				cancel()
			}
			synctest.Wait()
			assert.Len(t, result, 1, "the upload still waits")
			assert.ErrorIs(t, <-result, want)
		})
	}
}

// hostInMemory is for synctest. As on a real host, its SFTP session ends with its connection.
func hostInMemory(t *testing.T) *Host {
	conn, _ := pipeToHost(false)
	host, err := logIn(t.Context(), conn, Target{}, newSigner())
	require.NoError(t, err)
	ours, theirs := net.Pipe()
	var server sync.WaitGroup
	server.Go(func() { _ = sftp.NewRequestServer(theirs, sftp.InMemHandler()).Serve() })
	server.Go(func() {
		<-host.Closed()
		_ = theirs.Close()
	})
	t.Cleanup(server.Wait)
	t.Cleanup(host.Close)
	host.files = func() (*sftp.Client, error) { return sftp.NewClientPipe(ours, ours) }
	return host
}

// BenchmarkUpload compares Upload with pkg/sftp's defaults, over a link with a round trip of 20 ms.
// It is one run: use -benchtime 1x.
func BenchmarkUpload(b *testing.B) {
	blob := randomSource(16 << 20)
	speed := func(upload func(*Host) error) float64 {
		conn := newFixture(b, answering, simhost.Knobs{RoundTrip: 20 * time.Millisecond}).dial()
		start := time.Now()
		require.NoError(b, upload(conn))
		return float64(blob.Size) / 1e6 / time.Since(start).Seconds()
	}
	plain := speed(func(conn *Host) error {
		files, err := sftp.NewClient(conn.client)
		require.NoError(b, err)
		file, err := files.Create("blob")
		require.NoError(b, err)
		content, _ := blob.Open()
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Close())
	})
	pipelined := speed(func(conn *Host) error { return conn.Upload(b.Context(), blob) })
	figure.Of("Upload at a round trip of 20 ms", pipelined, "MB/s").Show()
	figure.Of("Upload against pkg/sftp's defaults", pipelined/plain, "times").AtLeast(b, 10)
}
