package sandbox

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"strings"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Scraper reads the first replica's metrics with the rights that Prometheus has.
type Scraper struct {
	url, token string
	transport  *http.Transport
}

// NewScraper makes a ServiceAccount for a scraper. It can be called once.
func (s *Sandbox) NewScraper(ctx context.Context) (Scraper, error) {
	const user = "system:serviceaccount:default:scraper"
	for _, line := range []string{"serviceaccount scraper", "clusterrolebinding scraper --clusterrole=system:monitoring --user=" + user} {
		if _, err := s.Kubectl(ctx, nil, strings.Fields("create "+line)...); err != nil {
			return Scraper{}, err
		}
	}
	err := s.Await(ctx, "the binding to take effect", func(ctx context.Context) error {
		_, err := s.Kubectl(ctx, nil, "auth", "can-i", "get", "/metrics", "--as", user)
		return err
	})
	if err != nil {
		return Scraper{}, err
	}
	token, err := s.Kubectl(ctx, nil, "create", "token", "scraper")
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(s.ServiceCA.PEM())
	return Scraper{
		url: "https://" + s.Operator.MetricsAddress.String() + "/metrics", token: strings.TrimSpace(token),
		transport: &http.Transport{
			TLSClientConfig:   &tls.Config{RootCAs: roots, ServerName: "winch-metrics." + Namespace + ".svc"},
			DisableKeepAlives: true,
		},
	}, err
}

// Metrics are those of one scrape, by name.
type Metrics map[string]*dto.MetricFamily

// Scrape reads all metrics once.
func (s Scraper) Scrape(ctx context.Context) (Metrics, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+s.token)
	response, err := s.transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("/metrics says %s", response.Status)
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	return parser.TextToMetricFamilies(response.Body)
}

// Sum adds up the series of a metric that have all the given labels. A metric that does not exist is an error.
func (m Metrics) Sum(name string, labels model.LabelSet) (total float64, err error) {
	if m[name] == nil {
		return 0, fmt.Errorf("there is no metric %s", name)
	}
	samples, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, m[name])
	for _, sample := range samples {
		if has := model.LabelSet(sample.Metric); has.Merge(labels).Equal(has) {
			total += float64(sample.Value)
		}
	}
	return total, err
}
