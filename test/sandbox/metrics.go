package sandbox

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Scraper reads the first replica's metrics with the rights that Prometheus has.
type Scraper struct {
	url, token string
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
	return Scraper{url: "https://" + s.Operator.MetricsAddress.String() + "/metrics", token: strings.TrimSpace(token)}, err
}

// Sum adds up the series of a metric that have all the given labels. A metric that does not exist is an error.
func (s Scraper) Sum(ctx context.Context, name string, labels model.LabelSet) (total float64, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url, nil)
	if err != nil {
		return 0, err
	}
	request.Header.Set("Authorization", "Bearer "+s.token)
	// Outside a pod, the certificate is a self-signed one.
	response, err := (&http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()

	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	if err != nil || families[name] == nil {
		return 0, errors.Join(fmt.Errorf("the answer, %s, has no metric %s", response.Status, name), err)
	}
	samples, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, families[name])
	for _, sample := range samples {
		if has := model.LabelSet(sample.Metric); has.Merge(labels).Equal(has) {
			total += float64(sample.Value)
		}
	}
	return total, err
}
