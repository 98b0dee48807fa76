package bench

import (
	"fmt"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/test/bench/figure"
	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/simhost"
)

func BenchmarkJoinMachines(b *testing.B) {
	const hosts = 5
	w := newWorld(b, sandbox.Options{RebootTime: rebootTime})
	start := time.Now()
	used := w.usageDuring(func() { figure.Of("5 Machines", w.joinMachines(hosts), "s").AtMost(b, 8) })
	figure.Of("5 Machines, anonymous memory", used.anonymous, "MiB").AtMost(b, 40)
	w.reportJoinCosts("Machine", start)
}

func BenchmarkJoinListedHosts(b *testing.B) {
	for _, c := range []struct {
		name  string
		hosts int
		limit float64
	}{{"1 listed host", 1, 6.5}, {"5 listed hosts", 5, 10}} {
		w := newWorld(b, sandbox.Options{RebootTime: rebootTime})
		start := time.Now()
		alone := w.join(w.list(w.liveEntries(c.hosts)), c.hosts)
		figure.Of(c.name, alone, "s").AtMost(b, c.limit)
		w.reportJoinCosts(fmt.Sprint("listed host, of ", c.hosts), start)
		w.close()

		w = newWorld(b, sandbox.Options{RebootTime: rebootTime})
		among := w.join(w.list(append(w.deadEntries(50), w.liveEntries(c.hosts)...)), c.hosts)
		figure.Of(c.name+" among 50 dead entries", among, "s").Show()
		figure.Of(c.name+", delay by the dead entries", percentMore(among, alone), "%").AtMost(b, 10)
		w.close()
	}
}

// liveEntries are new hosts. Their default shell is cmd, so a command starts PowerShell only if Winch asks for it.
func (w *world) liveEntries(number int) (entries []string) {
	for range number {
		host, err := w.AddHost(func(host *simhost.Config) { host.PowerShell = false })
		w.must(err)
		entries = append(entries, host.IP())
	}
	return entries
}

// deadEntries are by turns a host that is off, one that never answers, and a name that does not resolve.
func (w *world) deadEntries(number int) (entries []string) {
	for i := range number {
		if i%3 == 2 {
			entries = append(entries, fmt.Sprintf("absent-%d.sandbox.test", i))
			continue
		}
		host, err := w.AddHost(func(host *simhost.Config) { host.Knobs.Silent = true })
		w.must(err)
		if i%3 == 0 {
			host.Off()
		}
		entries = append(entries, host.IP())
	}
	return entries
}

// reportJoinCosts is for a world whose hosts have all joined since start.
func (w *world) reportJoinCosts(kind string, start time.Time) {
	var commands, powerShell int
	for _, host := range w.Hosts() {
		totals := host.Show().Totals
		require.Equal(w.b, 1, totals.Reboots)
		commands, powerShell = max(commands, totals.SSHCommands), max(powerShell, totals.PowerShellCommands)
	}
	figure.Of("SSH commands per "+kind, float64(commands), "").AtMost(w.b, 8)
	figure.Of("PowerShell commands per "+kind, float64(powerShell), "").AtMost(w.b, 0)

	time.Sleep(trailingWrites)
	requests := w.requests(start)
	once := countOf(requests, func(r sandbox.Request) bool {
		return strings.HasPrefix(r.Object.Name, "winch-fleet") || r.Object.Name == "winch-settings"
	})
	figure.Of("API requests per "+kind, (float64(len(requests))-once)/float64(len(w.Hosts())), "").AtMost(w.b, 20)
	figure.Of("API requests that store the fleet's first proof", once, "").Show()
	if testing.Verbose() {
		for _, r := range requests {
			w.b.Log(r.Received.Sub(start).Round(time.Millisecond), r.Verb, path.Base(r.URI), r.Object.Resource, r.Response.Code)
		}
	}
}

func BenchmarkScale(b *testing.B) {
	joinFleet := func(hosts int) (seconds float64, used usage) {
		w := newWorld(b, sandbox.Options{RebootTime: rebootTime})
		defer w.close()
		start := time.Now()
		apiServer := w.cpuSeconds(w.ControlPlane.APIServerPID())
		used = w.usageDuring(func() { seconds = w.joinMachines(hosts) })
		used.ofAPIServer = used.cpuSeconds / (w.cpuSeconds(w.ControlPlane.APIServerPID()) - apiServer)
		name := fmt.Sprint(hosts, " Machines")
		figure.Of(name+", operator's CPU time", used.cpuSeconds, "s").Show()
		figure.Of(name+", anonymous memory", used.anonymous, "MiB").Show()
		figure.Of(name+", peak resident memory", used.resident, "MiB").Show()
		w.reportJoinCosts(fmt.Sprint("Machine, of ", hosts), start)
		return seconds, used
	}
	hundredSeconds, _ := joinFleet(100)
	figure.Of("100 Machines", hundredSeconds, "s").AtMost(b, 13)
	seconds, used := joinFleet(500)
	figure.Of("500 Machines", seconds, "s").Show()
	figure.Of("500 Machines against 100, time", seconds/hundredSeconds, "times").AtMost(b, 5)
	figure.Of("500 Machines at once, anonymous memory", used.anonymous, "MiB").AtMost(b, 70)
	figure.Of("500 Machines, operator's CPU time against the API server's", used.ofAPIServer, "times").AtMost(b, 0.35)
}

func BenchmarkRealisticJoin(b *testing.B) {
	const (
		hosts, payloadMB        = 5, 200
		bitsPerSecond           = 1e9
		featureTime, restarting = 30 * time.Second, time.Minute
	)
	w := newWorld(b, sandbox.Options{RebootTime: restarting, PayloadMB: payloadMB, Host: func(host *simhost.Config) {
		// The hosts share the operator's one link.
		host.Knobs.RoundTrip, host.Knobs.BitsPerSecond, host.Knobs.FeatureTime = 20*time.Millisecond, bitsPerSecond/hosts, featureTime
	}})
	upload := hosts * payloadMB * mebibyte * 8 / bitsPerSecond
	floor := max(upload, featureTime.Seconds()) + restarting.Seconds()
	seconds := w.joinMachines(hosts)
	figure.Of("Realistic join", seconds, "s").Show()
	figure.Of(fmt.Sprintf("Realistic join against its floor of %.0f s", floor), seconds/floor, "times").AtMost(b, 1.15)

	var lastUpload float64
	for _, host := range w.Hosts() {
		lastUpload = max(lastUpload, uploadsEnd(b, host).Seconds())
	}
	figure.Of("Realistic join, last upload after the start of the feature install", lastUpload, "s").AtMost(b, featureTime.Seconds())
}

// uploadsEnd says how long after the Containers feature began to install the last file of the payload arrived.
func uploadsEnd(b *testing.B, host *sandbox.Host) time.Duration {
	var installed, uploaded time.Time
	for _, event := range host.Journal(simhost.SettingChanged, simhost.FileUploaded) {
		if event.Kind == simhost.SettingChanged && event.Subject == "Containers" {
			installed = event.Time
		} else if event.Bytes > mebibyte {
			uploaded = event.Time
		}
	}
	require.NotZero(b, installed)
	var featureTime time.Duration
	host.Tune(func(knobs *simhost.Knobs) { featureTime = knobs.FeatureTime })
	return uploaded.Sub(installed.Add(-featureTime))
}

func percentMore(value, base float64) float64 { return 100 * (value - base) / base }

func BenchmarkJoinOfAPreparedHost(b *testing.B) {
	w := newWorld(b, sandbox.Options{RebootTime: rebootTime, Host: func(config *simhost.Config) { config.Containers = true }})
	figure.Of("A host that has the Containers feature", w.join(w.list(w.liveEntries(1)), 1), "s").AtMost(b, 1)
	figure.Of("A host that has the Containers feature, restarts", float64(w.Hosts()[0].Show().Reboots), "").AtMost(b, 0)
}
