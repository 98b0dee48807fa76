package forwarder

import (
	"bufio"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/winch-operator/winch/internal/registries"
	"github.com/winch-operator/winch/test/bench/figure"
)

const (
	layerBytes = 1 << 30
	gigabit    = 1e9 / 8
	atOnce     = 20
	// mirrorVariable makes this program a forwarder, whose memory can be measured apart. It holds a host and its certificate.
	mirrorVariable = "WINCH_BENCH_MIRROR"
)

func TestMain(m *testing.M) {
	host, encoded, isForwarder := strings.Cut(os.Getenv(mirrorVariable), " ")
	if !isForwarder {
		os.Exit(m.Run())
	}
	der, _ := base64.StdEncoding.DecodeString(encoded)
	certificate, _ := x509.ParseCertificate(der)
	roots, rules := x509.NewCertPool(), mirrorTags(host).Rules()
	roots.AddCert(certificate)
	front := httptest.NewServer(New(Options{Secret: secret, Roots: roots, Rules: func() (*registries.Rules, error) { return rules, nil }}))
	fmt.Println(front.URL)
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func BenchmarkPull(b *testing.B) {
	var link atomic.Pointer[rate.Limiter]
	chunk := make([]byte, 256<<10)
	// The digest of a layer is its size.
	mirror := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		size, _ := strconv.Atoi(strings.TrimPrefix(path.Base(r.URL.Path), "sha256:"))
		w.Header().Set("Content-Length", strconv.Itoa(size))
		for ; size > 0 && link.Load().WaitN(r.Context(), len(chunk)) == nil; size -= len(chunk) {
			_, _ = w.Write(chunk[:min(size, len(chunk))])
		}
	}))
	defer mirror.Close()

	forwarder := exec.CommandContext(b.Context(), "/proc/self/exe")
	forwarder.Env = []string{mirrorVariable + "=" + mirror.Listener.Addr().String() + " " + base64.StdEncoding.EncodeToString(mirror.Certificate().Raw)}
	input, _ := forwarder.StdinPipe()
	output, _ := forwarder.StdoutPipe()
	require.NoError(b, forwarder.Start())
	defer func() { _, _ = input.Close(), forwarder.Wait() }()
	front, err := bufio.NewReader(output).ReadString('\n')
	require.NoError(b, err)
	front = strings.TrimSpace(front) + "/mirrors"
	memory := func() procfs.ProcStatus {
		process, err := procfs.NewProc(forwarder.Process.Pid)
		require.NoError(b, err)
		status, err := process.NewStatus()
		require.NoError(b, err)
		return status
	}
	idle := memory().VmRSS

	speed := func(from string, limit rate.Limit, pulls, size int) float64 {
		link.Store(rate.NewLimiter(limit, 4*len(chunk)))
		start := time.Now()
		var group errgroup.Group
		for i := range pulls {
			group.Go(func() error {
				return pull(mirror.Client(), fmt.Sprintf("%s/v2/app%d/blobs/sha256:%d?ns=%s", from, i, size, source), size)
			})
		}
		require.NoError(b, group.Wait())
		return float64(pulls*size) / time.Since(start).Seconds()
	}
	for what, pulls := range map[string]int{"A 1 GiB layer": 1, "20 pulls of 1 GiB in all": atOnce} {
		share := speed(front, gigabit, pulls, layerBytes/pulls) / speed(mirror.URL, gigabit, pulls, layerBytes/pulls)
		figure.Of(what+" through the forwarder at 1 Gbit/s, against the direct speed", 100*share, "%").AtLeast(b, 90)
	}
	figure.Of("20 pulls of 1 GiB each, with no limit on the link", speed(front, rate.Inf, atOnce, layerBytes)/1e6, "MB/s").Show()
	figure.Of("Peak resident memory that all these pulls add", float64(memory().VmHWM-idle)/(1<<20), "MiB").AtMost(b, 20)
}

func pull(client *http.Client, url string, size int) error {
	request, err := http.NewRequest(http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+secret)
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if got, err := io.Copy(io.Discard, response.Body); err != nil || got != int64(size) {
		return fmt.Errorf("%s: got %d bytes of %d: %w", response.Status, got, size, err)
	}
	return nil
}
