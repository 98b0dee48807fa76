package monitoring

import (
	"context"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/winch-operator/winch/internal/host/inventory"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/statemachine"
)

// collectTimeout is below Prometheus's default scrape timeout.
const collectTimeout = 5 * time.Second

var (
	hostsMetric = prometheus.NewDesc("winch_hosts",
		"Hosts by pool, state and reason.", []string{"pool", "state", "reason"}, nil)
	timeInStateMetric = prometheus.NewDesc("winch_host_state_seconds",
		"How long a host has been in its state.", []string{"host", "kind", "pool", "state", "reason", "condition"}, nil)
	outdatedMetric = prometheus.NewDesc("winch_hosts_outdated",
		"Joined hosts that the rollout has yet to reach.", []string{"pool"}, nil)
	oldKeyMetric = prometheus.NewDesc("winch_hosts_on_old_key",
		"Hosts that have yet to move to the current login key.", nil, nil)
	haltedMetric = prometheus.NewDesc("winch_rollout_halted",
		"1 while a failed host has stopped the rollout in a pool.", []string{"pool"}, nil)
	pausedMetric = prometheus.NewDesc("winch_rollout_paused",
		"1 while an administrator has paused the fleet.", nil, nil)
	skewMetric = prometheus.NewDesc("winch_payload_minor_versions_behind",
		"Minor versions by which the payload's kubelet trails the API server.", nil, nil)
	nodeSkewMetric = prometheus.NewDesc("winch_kubelet_minor_versions_behind",
		"Minor versions by which the oldest kubelet of a Windows Node trails the API server.", nil, nil)
)

// collector reads the cached records at each scrape, so a host that is gone leaves no series behind.
type collector struct {
	reader    client.Reader
	server    discovery.ServerVersionInterfaceWithContext
	namespace string
}

// Start runs on the leader alone, so that no host is counted twice.
func (c *collector) Start(ctx context.Context) error {
	if err := metrics.Registry.Register(c); err != nil {
		return err
	}
	<-ctx.Done()
	metrics.Registry.Unregister(c)
	return nil
}

func (*collector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{hostsMetric, timeInStateMetric, outdatedMetric, oldKeyMetric, haltedMetric, pausedMetric, skewMetric, nodeSkewMetric,
		patchLevelMetric, lastUpdateMetric, restartPendingMetric} {
		out <- desc
	}
}

func (c *collector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), collectTimeout)
	defer cancel()
	all, err := inventory.Read(ctx, c.reader, c.namespace)
	if err != nil {
		out <- prometheus.NewInvalidMetric(hostsMetric, err)
		return
	}
	collectHosts(out, all.Hosts)
	collectPools(out, all)
	out <- gauge(oldKeyMetric, len(all.Filter(all.OnOldKey)))
	out <- flag(pausedMetric, all.Fleet.Paused)
	// An API server that is away costs these two series, not the scrape.
	if server, err := c.server.ServerVersionWithContext(ctx); err == nil {
		if minors, known := all.MinorsBehind(server.GitVersion); known {
			out <- gauge(skewMetric, minors)
		}
		c.collectNodeSkew(ctx, out, server.GitVersion)
	}
}

// collectNodeSkew goes by the Nodes, as the cluster does when it decides whether it may be upgraded.
func (c *collector) collectNodeSkew(ctx context.Context, out chan<- prometheus.Metric, serverVersion string) {
	var nodes corev1.NodeList
	if err := c.reader.List(ctx, &nodes, client.MatchingLabels{corev1.LabelOSStable: string(corev1.Windows)}, client.UnsafeDisableDeepCopy); err != nil {
		out <- prometheus.NewInvalidMetric(nodeSkewMetric, err)
		return
	}
	var lags []int
	for i := range nodes.Items {
		if minors, known := inventory.MinorsBetween(nodes.Items[i].Status.NodeInfo.KubeletVersion, serverVersion); known {
			lags = append(lags, minors)
		}
	}
	if len(lags) > 0 {
		out <- gauge(nodeSkewMetric, slices.Max(lags))
	}
}

func collectPools(out chan<- prometheus.Metric, all inventory.Inventory) {
	outdated := map[string]int{names.DefaultPool: 0}
	for name := range all.Fleet.Pools {
		outdated[name] = 0
	}
	for _, host := range all.Filter(all.Outdated) {
		outdated[host.Pool]++
	}
	for name, count := range outdated {
		_, halted := all.Fleet.HaltOf(name)
		out <- gauge(outdatedMetric, count, name)
		out <- flag(haltedMetric, halted || all.Fleet.AgentHalt+all.Fleet.PatchHalt != "", name)
	}
}

func collectHosts(out chan<- prometheus.Metric, hosts []inventory.Host) {
	type group struct{ pool, state, why string }
	counts := map[group]int{{names.DefaultPool, string(statemachine.Ready), string(reason.UpToDate)}: 0}
	type identity struct{ name, kind string }
	// Two records name one entry while a removed host is still being cleaned, and a repeated series fails a scrape.
	seen := map[identity]bool{}
	for _, host := range hosts {
		if host.State == "" {
			continue
		}
		state, why := string(host.State), string(host.Reason)
		counts[group{host.Pool, state, why}]++
		if id := (identity{host.Name, string(host.Kind)}); !seen[id] {
			seen[id] = true
			out <- gauge(timeInStateMetric, time.Since(host.Since).Seconds(), id.name, id.kind, host.Pool, state, why, string(host.Condition()))
			collectWindows(out, host.Windows, id.name, id.kind, host.Pool)
		}
	}
	for group, count := range counts {
		out <- gauge(hostsMetric, count, group.pool, group.state, group.why)
	}
}

func gauge[N int | float64](desc *prometheus.Desc, value N, labels ...string) prometheus.Metric {
	return prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
}

func flag(desc *prometheus.Desc, set bool, labels ...string) prometheus.Metric {
	if set {
		return gauge(desc, 1, labels...)
	}
	return gauge(desc, 0, labels...)
}
