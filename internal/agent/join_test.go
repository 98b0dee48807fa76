package agent_test

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/agent"
	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/test/simhost"
)

func TestJoinSharesOneRestartAndReportsEachStep(t *testing.T) {
	r := newRig(t, func(c *simhost.Config) { c.Containers, c.PowerShell, c.Knobs.ShutdownDelay = false, true, time.Hour })
	r.spec.Core.ComputerName = "worker-2"
	changes, started := r.watchChanges(), r.watch(simhost.ServiceStarted)

	plan := r.plan()
	assert.Equal(t, []string{"install the Containers feature", "rename the host to worker-2"}, hostspec.Describe(plan.Disruptive))
	assert.Len(t, plan.MissingBlobs, 6)
	assert.Equal(t, "worker-2", plan.Identity.NodeName)
	assert.False(t, plan.RebootNeeded || plan.Installed)
	assert.Empty(t, changes(), "a plan changes nothing")

	early := r.applyDrained()
	require.Nil(t, early.Problem)
	assert.True(t, early.RebootNeeded)
	assert.Empty(t, early.Disruptive)
	assert.Equal(t, plan.MissingBlobs, early.MissingBlobs)

	r.upload(plan)
	reboot := hostspec.Request{Verb: hostspec.Reboot, Drained: true, BootID: plan.Identity.BootID}
	down := r.run(reboot)
	assert.Equal(t, plan.Identity.BootID, down.Identity.BootID, "the host still answers on the old boot")
	assert.True(t, down.RebootNeeded)
	assert.Equal(t, []string{"winch-agent"}, started())
	r.Reboot()
	r.await(func() bool { return r.Show().Services["kubelet"] == simhost.Running })

	up := r.run(reboot)
	assert.NotEqual(t, plan.Identity.BootID, up.Identity.BootID)
	assert.False(t, up.RebootNeeded)
	assert.Len(t, r.Journal(simhost.RebootOrdered), 1, "the order was meant for the last boot")

	waiting := r.apply()
	assert.True(t, waiting.NeedsCertificate)
	assert.Equal(t, hostspec.CertificateGate, waiting.WaitingAt)
	assert.Empty(t, waiting.Live)

	// Approval leads to the vSwitch. It comes once the command has its request, so the cut is in mid-command.
	removed := r.watch(simhost.FileRemoved)
	go func() {
		if r.Await(r.ctx, func() bool { return slices.Contains(removed(), r.inbox("request.json")) }) == nil {
			r.approve(true)
		}
	}()
	done := r.applyDrained()
	requireConverged(t, done)
	assert.True(t, r.serving())
	assert.LessOrEqual(t, r.Show().SSHCommands, 8)
	address := r.Address().Addr().String()
	assert.Equal(t, []string{address}, done.Identity.Addresses, "the VIP is not the host's own")
	assert.Equal(t, "subnet 10.132.1.0/24 via "+address+"\n", r.read(cniFile))
	assert.Equal(t, "worker-2 10.132.1.2\n", r.read(proxyConf))
	assert.Equal(t, map[string]uint16{"ContainerLogsPort": 10250}, r.Show().Firewall)
	assert.Empty(t, r.Exposed(token))
	assert.Empty(t, r.Exposed("MZ"))
	assert.Empty(t, r.Exposed("CERTIFICATE"))
	assert.False(t, r.Private(`C:\var\lib\kubelet`), "pods must read their volumes")
	assert.False(t, r.has(r.inbox("request.json")))
}

func TestJoinResumesFromAnyStep(t *testing.T) {
	for calls, killed := 0, true; killed; calls += 2 * killStride {
		r := newRig(t)
		r.upload(r.plan())
		killed = r.killedAfter(calls, hostspec.Request{Verb: hostspec.Apply, Drained: true})
		r.powerCycle()
		r.join()
		r.remove()
		requireClean(t, r)
		r.Close()
	}
}

// No execution policy can stop what is never run.
func TestJoinRepairAndRemovalRunNoScriptOrPowerShell(t *testing.T) {
	r := joined(t)
	r.write(kubeletConf, "damaged")
	r.Reboot()
	r.converge()
	r.remove()

	assert.Zero(t, r.Show().PowerShellCommands)
	commands := r.Journal(simhost.CommandStarted, simhost.CommandRefused)
	require.NotEmpty(t, commands)
	for _, command := range commands {
		assert.Regexp(t, `^\.\\winch\\agent-[0-9a-f]{64}\.exe run [0-9a-f]{64}$`, command.Subject)
	}
	for _, file := range r.Journal(simhost.FileUploaded, simhost.FileWritten, simhost.FileRenamed) {
		assert.NotRegexp(t, `(?i)\.(ps1|psm1|cmd|bat|vbs)$`, file.Subject)
	}
}

func TestRestartThatCutsTheConnectionHappensOnce(t *testing.T) {
	r := joined(t)
	status := r.run(hostspec.Request{Verb: hostspec.Reboot, Drained: true, BootID: r.Show().BootID})
	assert.Equal(t, r.Show().BootID, status.Identity.BootID)
	assert.Equal(t, 1, r.Show().Reboots)
}

func TestConvergedHostIsNotWrittenTo(t *testing.T) {
	r := joined(t)
	changes := r.watchChanges()
	requireConverged(t, r.plan())
	requireConverged(t, r.apply())
	r.spec.Core = nil
	requireConverged(t, r.apply())
	assert.Empty(t, changes())
}

func TestJoinDropsWhatAnotherClusterLeft(t *testing.T) {
	r := newRig(t)
	r.write(leaseFile, "pod")
	r.write(kubeconfig, "another cluster")
	r.write(clientCert, string(certificatePEM(time.Now().Add(time.Hour))))
	r.upload(r.plan())
	assert.True(t, r.apply().NeedsCertificate)
	assert.False(t, r.has(leaseFile) || r.has(kubeconfig))
}

func TestStateThatAnyUserCouldHavePlantedIsIgnored(t *testing.T) {
	sample, err := os.ReadFile("testdata/format-1/state.json")
	require.NoError(t, err)
	for _, r := range []*rig{newRig(t), upstreamsNode(t)} {
		defined := r.watch(simhost.ServiceDefined)
		r.write(stateFile, string(sample))
		r.spec.Core = nil
		status := r.apply()
		requireConverged(t, status)
		assert.Empty(t, status.Identity.NodeName)
		assert.Equal(t, []string{"winch-agent"}, defined())
		assert.True(t, r.Private(stateFile))
	}
}

func TestNodeNameIsThePlatforms(t *testing.T) {
	long := strings.Repeat("a", 40) + "." + strings.Repeat("b", 40)
	for want, test := range map[string]struct {
		source   hostspec.NameSource
		cloud    simhost.Cloud
		hostname string
	}{
		"worker-1":              {source: hostspec.FromComputerName},
		"worker-1.corp.test":    {source: hostspec.FromFQDN},
		"ip-10-0-0-1.ec2.test":  {hostspec.FromAWSMetadata, simhost.AWS, "ip-10-0-0-1.ec2.test other.test\n"},
		"vm.c.project.test":     {hostspec.FromGCPMetadata, simhost.GCP, "vm.c.project.test"},
		long[:40]:               {hostspec.FromGCPMetadata, simhost.GCP, long},
		strings.Repeat("c", 63): {hostspec.FromGCPMetadata, simhost.GCP, strings.Repeat("c", 70) + ".test"},
	} {
		r := newRig(t, func(c *simhost.Config) {
			c.DNSSuffix, c.Cloud, c.CloudHostname = "Corp.test", test.cloud, test.hostname
		})
		r.spec.Core.NodeName = test.source
		identity := r.plan().Identity
		assert.Equal(t, want, identity.NodeName)
		assert.Equal(t, []string{"worker-1", "worker-1.corp.test"}, identity.Names)
	}
}

func TestUnfitHostIsLeftUntouched(t *testing.T) {
	knobs := func(k simhost.Knobs) func(*rig) {
		return func(r *rig) { r.Tune(func(now *simhost.Knobs) { *now = k }) }
	}
	service := func(name string) func(*rig) {
		return func(r *rig) {
			require.NoError(r.t, r.administrator().PutService(agent.ServiceConfig{Name: name, Command: []string{`C:\mine.exe`}}))
		}
	}
	for words, test := range map[string]struct {
		kind  hostspec.ProblemKind
		spoil func(*rig)
	}{
		"setup":             {hostspec.WindowsSetupRunning, knobs(simhost.Knobs{SetupRunning: true})},
		"build 14393":       {hostspec.UnsupportedWindows, knobs(simhost.Knobs{Build: 14393})},
		"20348.680":         {hostspec.UnsupportedWindows, knobs(simhost.Knobs{Revision: 680})},
		"arm64":             {hostspec.UnsupportedWindows, knobs(simhost.Knobs{Architecture: "arm64"})},
		"desktop":           {hostspec.UnsupportedWindows, knobs(simhost.Knobs{Workstation: true})},
		"Administrators":    {hostspec.NotAdministrator, knobs(simhost.Knobs{NotAdministrator: true})},
		"clock":             {hostspec.ClockSkew, knobs(simhost.Knobs{ClockOffset: -time.Hour})},
		"resolve":           {hostspec.APIServerUnreachable, knobs(simhost.Knobs{APIUnresolvable: true})},
		"connect":           {hostspec.APIServerUnreachable, knobs(simhost.Knobs{APIUnreachable: true})},
		"free space":        {hostspec.DiskFull, func(r *rig) { r.SetFreeBytes(1 << 20) }},
		"containerd":        {hostspec.ForeignContainerd, service("containerd")},
		"exporter":          {hostspec.ApplyFailed, service("exporter")},
		"Version.DLL":       {hostspec.ApplyFailed, func(r *rig) { r.write(`C:\k\containerd\Version.DLL`, "planted") }},
		"kubelet.exe.local": {hostspec.ApplyFailed, func(r *rig) { r.write(kubeletExe+`.local\any`, "planted") }},
		"127.0.0.9":         {hostspec.AddressNotOnHost, func(r *rig) { r.spec.Core.NodeIP = "127.0.0.9" }},
		"plain absolute":    {hostspec.ApplyFailed, func(r *rig) { r.spec.Live.Files[0].Path = `C:\k\..\Windows\x` }},
		"259 characters":    {hostspec.ApplyFailed, func(r *rig) { r.spec.Live.Files[0].Path = `C:\` + strings.Repeat("x", 257) }},
		"port 9898": {hostspec.VXLANPortUnsupported, func(r *rig) {
			r.spec.Core.Needs.VXLANPort = 9898
			knobs(simhost.Knobs{Build: 17763})(r)
		}},
	} {
		t.Run(words, func(t *testing.T) {
			r := newRig(t)
			test.spoil(r)
			changes := r.watchChanges()
			for _, verb := range []hostspec.Verb{hostspec.Plan, hostspec.Apply, hostspec.Reboot} {
				requireProblem(t, r.run(hostspec.Request{Verb: verb, Drained: true, BootID: r.Show().BootID}), test.kind, words)
			}
			assert.Empty(t, changes())
		})
	}
}

func TestNameThatKubernetesRefusesIsAProblem(t *testing.T) {
	r := newRig(t, func(c *simhost.Config) { c.Name = "WIN_1" })
	changes := r.watchChanges()
	requireProblem(t, r.applyDrained(), hostspec.ApplyFailed, "cannot name a Node")
	assert.Empty(t, changes())
}

func TestRenameThatNeverSticksEndsInAProblem(t *testing.T) {
	r := newRig(t)
	r.spec.Core.ComputerName = "worker-2"
	for range 3 {
		require.True(t, r.applyDrained().RebootNeeded)
		require.NoError(t, r.administrator().SetComputerName("Worker-1"))
		r.Reboot()
	}
	status := r.applyDrained()
	requireProblem(t, status, hostspec.ApplyFailed, "after 3 restarts")
	assert.False(t, status.RebootNeeded)
}

func TestOvertakenCommandLeavesTheNewerRequest(t *testing.T) {
	r := newRig(t)
	r.write(r.inbox("request.json"), `{"verb":"Remove"}`)
	var output bytes.Buffer
	err := agent.Main(r.ctx, r.Spawn(r.inbox("agent-"+hashOf(r.agent)+".exe")), []string{"run", hashOf([]byte("older"))}, &output)
	require.ErrorContains(t, err, "a newer one has replaced it")
	assert.Empty(t, output.String())
	assert.True(t, r.has(r.inbox("request.json")))
}

// containerd ignores a file that is moved into its CNI directory from another one.
func TestWatchedFileGetsItsNameInsideItsOwnDirectory(t *testing.T) {
	r := joined(t)
	r.Reboot()
	r.await(r.serving)
	arrivals := slices.DeleteFunc(r.Journal(simhost.FileRenamed), func(e simhost.Event) bool { return e.Subject != cniFile })
	require.Len(t, arrivals, 2, "at the join and after the boot")
	for _, arrival := range arrivals {
		assert.Equal(t, simhost.Dir(cniFile), simhost.Dir(arrival.Detail))
		assert.NotRegexp(t, `\.(conf|conflist|json)$`, arrival.Detail, "containerd would load the draft")
	}
}
