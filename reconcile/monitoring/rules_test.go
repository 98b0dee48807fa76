package monitoring

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/test/tools"
)

func TestRulesAndAlertsUnderPromtool(t *testing.T) {
	promtool := tools.Path(t, "promtool")
	for _, args := range [][]string{{"check", "rules", "rules.yaml"}, {"test", "rules", "testdata/console.yaml", "testdata/alerts.yaml", "testdata/unpatched.yaml"}} {
		out, err := exec.Command(promtool, args...).CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
}

func TestEveryRuleIsTestedAndEveryAlertHasARunbook(t *testing.T) {
	read := func(path string) string {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		return string(text)
	}
	manual := read(filepath.Join(tools.Root(), "docs", "monitoring.md"))
	tests := read("testdata/console.yaml") + read("testdata/alerts.yaml") + read("testdata/unpatched.yaml")
	rules, err := prometheusRule(namespace)
	require.NoError(t, err)
	rules.mutate()
	for _, group := range rules.live.(*monitoringv1.PrometheusRule).Spec.Groups {
		for _, rule := range group.Rules {
			assert.Contains(t, tests, rule.Record+rule.Alert)
			if rule.Alert != "" {
				assert.Contains(t, manual, "\n### "+rule.Alert+"\n")
				assert.Equal(t, namespace, rule.Labels["namespace"])
			}
		}
	}
}
