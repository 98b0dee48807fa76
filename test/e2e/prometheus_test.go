package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"regexp"

	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/sandbox/process"
	"github.com/winch-operator/winch/test/tools"
)

const prometheusConfig = `
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [rules.json]
scrape_configs:
- job_name: winch-metrics
  scheme: %s
  metrics_path: %s
  authorization: {credentials_file: token}
  tls_config: {ca_file: service-ca.crt, server_name: %s}
  static_configs: [{targets: ["%s"]}]
`

// checkPrometheus does the work of the Prometheus operator: it turns the ServiceMonitor and the PrometheusRule that
// Winch wrote into a configuration. Only the target's address and the waiting times are the test's own.
func checkPrometheus(w world, host *sandbox.Host) {
	program, dir := tools.Path(w.t, "prometheus"), w.t.TempDir()
	kubectl := func(args ...string) string { return w.kubectl(append(args, "-n", sandbox.Namespace)...) }
	write := func(name, content string) { w.must(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600)) }

	var scrape monitoringv1.Endpoint
	w.must(json.Unmarshal([]byte(kubectl("get", "servicemonitor", "winch-metrics", "-o", "jsonpath={.spec.endpoints[0]}")), &scrape))
	write("prometheus.yml", fmt.Sprintf(prometheusConfig, string(*scrape.Scheme), scrape.Path, *scrape.TLSConfig.ServerName, w.Operator.MetricsAddress))
	write("rules.json", regexp.MustCompile(`"for":"\w+"`).ReplaceAllString(kubectl("get", "prometheusrule", "winch", "-o", "jsonpath={.spec}"), `"for":"1s"`))
	write("service-ca.crt", string(w.ServiceCA.PEM()))
	kubectl("create", "serviceaccount", "prometheus")
	kubectl("create", "clusterrolebinding", "prometheus", "--clusterrole=system:monitoring", "--serviceaccount="+sandbox.Namespace+":prometheus")
	write("token", kubectl("create", "token", "prometheus"))

	var ports process.Ports
	defer ports.Close()
	var address netip.AddrPort
	w.must(ports.Reserve(&address))
	prometheus, err := process.Start(program, []string{
		"--config.file=" + filepath.Join(dir, "prometheus.yml"), "--storage.tsdb.path=" + filepath.Join(dir, "data"), "--web.listen-address=" + address.String(),
	}, nil, filepath.Join(dir, "log"))
	w.must(err)
	defer prometheus.Kill()
	count := func(query string) (int, error) {
		response, err := http.Get("http://" + address.String() + "/api/v1/query?query=" + url.QueryEscape(query))
		if err != nil {
			return 0, err
		}
		defer response.Body.Close()
		var answer struct{ Data struct{ Result []struct{} } }
		err = json.NewDecoder(response.Body).Decode(&answer)
		return len(answer.Data.Result), err
	}
	awaitSeries := func(query string) {
		w.await(query, func() error {
			if series, err := count(query); err != nil || series == 0 {
				log, _ := os.ReadFile(filepath.Join(dir, "log"))
				return fmt.Errorf("there is no such series (%w), and Prometheus logs:\n%s", err, log)
			}
			return nil
		})
	}

	const mismatch = `ALERTS{alertname="WinchHostKeyMismatch",alertstate="firing",host=%q,namespace=%q}`
	awaitSeries(`winch_hosts{job="winch-metrics",state="Ready"} == 1`)
	early, err := count(fmt.Sprintf(mismatch, host.Machine, sandbox.Namespace))
	w.must(err)
	require.Zero(w.t, early)
	w.must(host.Reimage())
	awaitSeries(fmt.Sprintf(mismatch, host.Machine, sandbox.Namespace))
}
