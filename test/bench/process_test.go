package bench

import (
	"crypto/tls"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/common/expfmt"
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
}

// usageDuring watches the operator, which must not be restarted meanwhile.
func (w *world) usageDuring(run func()) (used usage) {
	process, err := procfs.NewProc(w.Operator.PID())
	w.must(err)
	before, err := process.Stat()
	w.must(err)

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

	after, err := process.Stat()
	w.must(err)
	require.Positive(w.b, used.anonymous, "the kernel reports no memory")
	used.cpuSeconds = after.CPUTime() - before.CPUTime()
	return used
}

// scraper reads the operator's metrics as Prometheus does.
type scraper struct {
	*world
	token string
}

func (w *world) newScraper() scraper {
	w.kubectl(nil, "create", "serviceaccount", "scraper", "-n", sandbox.Namespace)
	w.kubectl(nil, "create", "clusterrolebinding", "scraper", "--clusterrole=system:monitoring", "--serviceaccount="+sandbox.Namespace+":scraper")
	return scraper{w, strings.TrimSpace(w.kubectl(nil, "create", "token", "scraper", "-n", sandbox.Namespace))}
}

// sum adds up the series of a metric that have all the given labels.
func (s scraper) sum(name model.LabelValue, labels model.LabelSet) (total float64) {
	request, err := http.NewRequestWithContext(s.b.Context(), http.MethodGet, "https://"+s.Operator.MetricsAddress.String()+"/metrics", nil)
	s.must(err)
	request.Header.Set("Authorization", "Bearer "+s.token)
	// Outside a pod, the certificate is a self-signed one.
	response, err := (&http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}).RoundTrip(request)
	s.must(err)
	defer response.Body.Close()
	require.Equal(s.b, http.StatusOK, response.StatusCode)

	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	s.must(err)
	require.Contains(s.b, families, string(name))
	samples, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, families[string(name)])
	s.must(err)
	for _, sample := range samples {
		if has := model.LabelSet(sample.Metric); has.Merge(labels).Equal(has) {
			total += float64(sample.Value)
		}
	}
	return total
}
