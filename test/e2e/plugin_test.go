package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	configv1 "github.com/openshift/api/config/v1"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/tools"
)

// winch runs a command of the plugin, which must succeed.
func (w world) winch(line string) string {
	w.t.Helper()
	if strings.HasPrefix(line, "wait") {
		line += " --timeout " + patience.String()
	}
	out, err := w.Command(w.t.Context(), "oc-winch", strings.Fields(line)...).CombinedOutput()
	require.NoError(w.t, err, "oc winch %s: %s", line, out)
	return string(out)
}

// awaitOutput repeats a command of the plugin until its output matches.
func (w world) awaitOutput(line, pattern string) (match []string) {
	w.t.Helper()
	w.until("oc winch "+line+" to show "+pattern, func() bool {
		match = regexp.MustCompile(pattern).FindStringSubmatch(w.winch(line))
		return match != nil
	})
	return match
}

func TestThePluginRunsAFleet(t *testing.T) {
	w := newWorld(t, sandbox.Options{Platform: configv1.GCPPlatformType, BYOH: 1})
	ctx, host := t.Context(), w.BYOH[0]

	set, err := w.Command(ctx, "oc-winch", "machineset", "win").Output()
	require.NoError(t, err)
	applied, err := w.Kubectl(ctx, set, "apply", "-f", "-")
	require.NoError(t, err)
	assert.NotContains(t, applied, "Warning")
	require.NoError(t, w.List(ctx, host))
	w.winch("wait")
	assert.Contains(t, w.winch("status"), "2 of 2 hosts Ready, 2 up to date.")
	assert.Regexp(t, `(?s)Provisioning.*Configuring.*Rebooting.*Configuring.*Ready`, w.winch("describe "+host.IP()))
	assert.Contains(t, w.winch("status"), "Serving: 2 of 2 Windows Nodes")
	assert.Regexp(t, `(?s)ok +webhooks +Refused dry runs of a bad key, user data, list, Node, MachineSet.*ok +placement.*ok +nodes`, w.winch("doctor"))

	w.step("wait outlasts the reboot that was just asked for", func(w world) {
		w.winch("reboot " + host.IP())
		w.winch("wait " + host.IP())
		assert.Equal(w.t, 2, strings.Count(w.winch("describe "+host.IP()), "Rebooting"))
	})
	w.step("maintenance cordons until it ends", func(w world) {
		w.winch("maintenance " + host.IP())
		w.winch("wait --for maintenance " + host.IP())
		assert.True(w.t, w.node(host).Spec.Unschedulable)
		w.winch("maintenance --end " + host.IP())
		w.winch("wait")
		assert.True(w.t, serves(w.node(host)))
	})
	w.step("a pause holds back a new key, and the old one is then retired", func(w world) {
		w.winch("pause")
		w.awaitOutput("status", `(?s)Ready +Paused.*Ready +Paused`)
		w.must(w.SetKey(ctx, sandbox.NewKey()))
		w.awaitOutput("status", `On an old key: .+, .+`)
		w.winch("resume")
		w.winch("wait")
		w.winch("retire-key " + w.awaitOutput("retire-key", `(\w{12}) +held by: <none>`)[1])
		w.awaitOutput("retire-key", "no old key")
	})
	w.step("a rebuilt host is trusted, and a dead one forgotten", func(w world) {
		w.must(host.Reimage())
		w.winch("trust-host-key " + host.IP() + " " + w.awaitOutput("describe "+host.IP(), `New host key: +(\S+)`)[1])
		// The blank disk knows only the retired key, so getting as far as the login shows the trust.
		w.awaitOutput("describe "+host.IP(), `Reason: +LoginRefused`)
		host.Off()
		w.must(w.List(ctx))
		w.winch("forget " + host.IP())
		w.winch("wait --for gone " + host.IP())
		// Now that it is surely gone, only its Events tell it from a typing mistake.
		w.winch("wait --for gone " + host.IP())
		out, err := w.Command(ctx, "oc-winch", "wait", "--for", "gone", "typo").CombinedOutput()
		assert.Error(w.t, err)
		assert.Contains(w.t, string(out), "no such host")
	})
	w.step("Prometheus is given its objects and the metrics", checkMonitoring)
	w.step("oc finds the plugin and its completion", checkRealOc)
	w.step("doctor sees a dead operator", func(w world) {
		w.Operator.Stop()
		assert.Regexp(w.t, "^Winch is not running", w.winch("status"))
		out, err := w.Command(ctx, "oc-winch", "doctor", "-o", "json").Output()
		require.Error(w.t, err)
		var results []struct{ Check, Level string }
		w.must(json.Unmarshal(out, &results))
		assert.Subset(w.t, results, []struct{ Check, Level string }{{"operator", "FAIL"}, {"webhooks", "FAIL"}})
	})
}

func checkMonitoring(w world) {
	t := w.t
	kubectl := func(line string) string {
		return strings.TrimSpace(w.kubectl(strings.Fields(line + " -n " + sandbox.Namespace)...))
	}
	kubectl("delete servicemonitor windows-exporter")
	kubectl("wait --for create --timeout 3m servicemonitor/windows-exporter prometheusrule/winch")
	scraper, err := w.NewScraper(t.Context())
	require.NoError(t, err)
	metrics, err := scraper.Scrape(t.Context())
	require.NoError(t, err)
	ready, err := metrics.Sum("winch_hosts", model.LabelSet{"pool": "default", "reason": "UpToDate", "state": "Ready"})
	require.NoError(t, err)
	assert.InDelta(t, 1, ready, 0)
	manual, err := os.ReadFile(filepath.Join(tools.Root(), "docs", "monitoring.md"))
	require.NoError(t, err)
	for _, documented := range regexp.MustCompile(`winch_\w+`).FindAllString(string(manual), -1) {
		_, err := metrics.Sum(documented, nil)
		assert.NoError(t, err)
	}

	kubectl("label namespace " + sandbox.Namespace + " openshift.io/cluster-monitoring-")
	kubectl("wait --for delete --timeout 3m prometheusrule/winch")
}

func checkRealOc(w world) {
	t, dir := w.t, w.t.TempDir()
	for _, name := range []string{"oc-winch", "oc_complete-winch"} {
		require.NoError(t, os.Symlink(tools.Path(t, "oc-winch"), filepath.Join(dir, name)))
	}
	for line, want := range map[string]string{"winch status": "1 of 1 host Ready", "__complete winch describe w": "win-"} {
		oc := exec.CommandContext(t.Context(), tools.Path(t, "oc"), strings.Fields(line)...)
		oc.Env = []string{"PATH=" + dir, "HOME=" + dir, "KUBECONFIG=" + w.Path("kubeconfig")}
		out, err := oc.CombinedOutput()
		require.NoError(t, err, "%s", out)
		assert.Contains(t, string(out), want)
	}
}
