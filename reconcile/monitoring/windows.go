package monitoring

import (
	"fmt"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/winch-operator/winch/internal/hostspec"
)

var (
	hostLabels       = []string{"host", "kind", "pool"}
	patchLevelMetric = prometheus.NewDesc("winch_host_windows_revision",
		"A host's patch level: the number after its build, which grows with each cumulative update.", []string{"host", "kind", "pool", "release", "build"}, nil)
	lastUpdateMetric = prometheus.NewDesc("winch_host_last_update_timestamp_seconds",
		"When the cumulative update that a host runs was installed.", hostLabels, nil)
	restartPendingMetric = prometheus.NewDesc("winch_host_restart_pending",
		"1 while Windows awaits a restart on a host.", hostLabels, nil)
)

func collectWindows(out chan<- prometheus.Metric, windows hostspec.Windows, host, kind, pool string) {
	if !windows.Known() {
		return
	}
	out <- gauge(patchLevelMetric, int(windows.Revision), host, kind, pool, windows.Release(), fmt.Sprint(windows.Build))
	out <- flag(restartPendingMetric, windows.RestartPending, host, kind, pool)
	if !windows.LastUpdate.IsZero() {
		out <- gauge(lastUpdateMetric, float64(windows.LastUpdate.Unix()), host, kind, pool)
	}
}
