package bench

import (
	"sync"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/test/sandbox"
)

const mebibyte = 1 << 20

// usage is what the operator took, as the kernel counts it.
type usage struct {
	// anonymous is the highest sample in MiB. It holds the heap and the stacks, and no page of the executable.
	anonymous float64
	// resident is the peak in MiB since the process started.
	resident   float64
	cpuSeconds float64
	// ofAPIServer is the CPU time as a share of the API server's.
	ofAPIServer float64
}

// usageDuring watches the operator, which must not be restarted meanwhile.
func (w *world) usageDuring(run func()) (used usage) {
	process, err := procfs.NewProc(w.Operator.PID())
	w.must(err)
	before := w.cpuSeconds(process.PID)

	done := make(chan struct{})
	var sampling sync.WaitGroup
	sampling.Go(func() {
		for {
			if status, err := process.NewStatus(); err == nil {
				used.anonymous = max(used.anonymous, float64(status.RssAnon)/mebibyte)
				used.resident = float64(status.VmHWM) / mebibyte
			}
			select {
			case <-done:
				return
			case <-time.After(tick):
			}
		}
	})
	func() {
		defer sampling.Wait()
		defer close(done)
		run()
	}()

	require.Positive(w.b, used.anonymous, "the kernel reports no memory")
	used.cpuSeconds = w.cpuSeconds(process.PID) - before
	return used
}

func (w *world) cpuSeconds(pid int) float64 {
	process, err := procfs.NewProc(pid)
	w.must(err)
	stat, err := process.Stat()
	w.must(err)
	return stat.CPUTime()
}

// scraper reads the operator's metrics as Prometheus does.
type scraper struct {
	*world
	sandbox.Scraper
}

func (w *world) newScraper() scraper {
	inner, err := w.NewScraper(w.b.Context())
	w.must(err)
	return scraper{w, inner}
}

func (s scraper) sum(name string, labels model.LabelSet) float64 {
	metrics, err := s.Scrape(s.b.Context())
	s.must(err)
	total, err := metrics.Sum(name, labels)
	s.must(err)
	return total
}
