package agent_test

import (
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/test/simhost"
)

func TestServiceRepairsTheNodeWithNoOperator(t *testing.T) {
	t.Parallel()
	r := joined(t)
	want := map[string]string{}
	for _, path := range []string{kubeletExe, kubeletConf, cniFile, mirrorFile} {
		want[path] = r.read(path)
	}
	stopped := r.watch(simhost.ServiceStopped)
	r.write(kubeletExe, strings.Repeat("x", len(want[kubeletExe])))
	r.write(kubeletConf, "")
	r.write(cniFile, strings.ReplaceAll(want[cniFile], "\n", "\r\n"))
	r.write(stateFile, "damaged")
	r.betweenPasses(func() { require.NoError(t, r.administrator().Remove(mirrorFile)) })
	require.NoError(t, r.CrashService("kube-proxy"))

	r.await(func() bool {
		for path, content := range want {
			if r.read(path) != content {
				return false
			}
		}
		return r.serving() && r.read(stateFile) == r.read(stateCopy)
	})
	assert.Empty(t, stopped(), "a repair disturbs no running service")
}

func TestDeadServiceIsRestartedOnAFullDisk(t *testing.T) {
	t.Parallel()
	r := joined(t)
	r.SetFreeBytes(0)
	require.NoError(t, r.CrashService("kubelet"))
	r.await(r.serving)
}

func TestFileAndItsCopyBothDamagedAreSentAgain(t *testing.T) {
	r := joined(t)
	hash := hashOf(program(kubeletExe, ""))
	r.Off()
	r.write(kubeletExe, "damaged")
	r.write(`C:\k\winch\blobs\`+hash, "damaged")
	require.NoError(t, r.On())

	status := r.apply()
	assert.Nil(t, status.Problem)
	assert.Equal(t, []string{hash}, status.MissingBlobs)
	assert.Empty(t, r.Journal(simhost.ServiceFailed), "the damaged file was not run")
	r.upload(status)
	requireConverged(t, r.apply())
}

func TestLostFileThatAnUpgradeReplacesAsksOnlyForTheDrain(t *testing.T) {
	for name, restart := range map[string]bool{"while it runs": false, "when it cannot start": true} {
		t.Run(name, func(t *testing.T) {
			r := joined(t)
			r.betweenPasses(func() {
				r.write(kubeletExe, "damaged")
				r.write(`C:\k\winch\blobs\`+hashOf(program(kubeletExe, "")), "damaged")
			})
			if restart {
				r.powerCycle()
			}
			r.upgrade(kubeletExe)
			r.upload(r.plan())

			status := r.run(hostspec.Request{Verb: hostspec.Apply})
			assert.Nil(t, status.Problem, "the operator no longer has that file")
			assert.Empty(t, slices.Concat(status.MissingBlobs, hostspec.Describe(status.Live)))
			assert.True(t, status.RestartsKubelet())
			r.converge()
			assert.Equal(t, string(program(kubeletExe, "next")), r.read(kubeletExe))
		})
	}
}

func TestBootRebuildsThePodNetworkWithNoOperator(t *testing.T) {
	r := joined(t)
	r.write(leaseFile, "pod")
	r.Reboot()
	r.await(r.serving)
	assert.Contains(t, r.read(cniFile), "10.132.2.0/24")
	assert.Contains(t, r.read(proxyConf), "10.132.2.2")
	assert.False(t, r.has(leaseFile))
}

func TestRemadeNetworkRestartsKubeProxyAlone(t *testing.T) {
	r := joined(t)
	stopped := r.watch(simhost.ServiceStopped)
	r.write(leaseFile, "pod")
	require.NoError(t, r.administrator().DeleteHNSNetwork("pods"))
	require.NoError(t, r.makePodNetwork(r.administrator()))
	requireConverged(t, r.apply())
	assert.Equal(t, []string{"kube-proxy"}, stopped())
	assert.Contains(t, r.read(cniFile), "10.132.2.0/24")
	assert.False(t, r.has(leaseFile))
}

func TestFileDamagedAsItLandsIsRepaired(t *testing.T) {
	for _, path := range []string{bootstrapFile, exporterExe} {
		var r *rig
		var once sync.Once
		r = newRig(t, func(c *simhost.Config) {
			c.Observe = func(event simhost.Event) {
				if event.Kind == simhost.FileRenamed && event.Subject == path {
					once.Do(func() { r.write(path, "damaged") })
				}
			}
		})
		r.approve(true)
		r.upload(r.plan())
		r.applyDrained()
		r.applyDrained()
		assert.NotEqual(t, "damaged", r.read(path), path)
	}
}

func TestOverlayThatLeavesItsNetworkMissingIsRestarted(t *testing.T) {
	r := joined(t)
	stopped := r.watch(simhost.ServiceStopped)
	require.NoError(t, r.administrator().DeleteHNSNetwork("pods"))
	require.Nil(t, r.run(hostspec.Request{Verb: hostspec.Apply}).Problem)
	r.Tune(func(k *simhost.Knobs) { k.ClockOffset = time.Minute })
	require.Nil(t, r.run(hostspec.Request{Verb: hostspec.Apply}).Problem)
	require.Equal(t, []string{"kube-proxy", "overlay"}, stopped())
	requireConverged(t, r.apply())
	assert.Contains(t, r.read(cniFile), "10.132.2.0/24")
}

func TestRejoinRemakesTheNodeWithNoDrainOrUpload(t *testing.T) {
	r := joined(t, func(c *simhost.Config) { c.Knobs.NetworkLinger = 20 * time.Millisecond })
	stopped := r.watch(simhost.ServiceStopped)
	r.write(leaseFile, "pod")
	requireConverged(t, r.run(hostspec.Request{Verb: hostspec.Apply, Rejoin: true, Patience: patience}))
	assert.Equal(t, []string{"kube-proxy", "overlay", "kubelet"}, stopped())
	assert.Contains(t, r.read(cniFile), "10.132.2.0/24")
	assert.False(t, r.has(leaseFile))
}

func TestEndpointIsRetriedAndReportedOnlyWhenPatienceEnds(t *testing.T) {
	t.Parallel()
	r := joined(t)
	r.Tune(func(k *simhost.Knobs) { k.EndpointFailures = 1 << 30 })
	r.Reboot()
	r.await(func() bool { return slices.Contains(r.Show().Networks, "pods") })
	status := r.run(hostspec.Request{Verb: hostspec.Apply})
	requireProblem(t, status, hostspec.ApplyFailed, "endpoint")
	assert.Equal(t, hostspec.PodNetworkGate, status.WaitingAt)

	r.Tune(func(k *simhost.Knobs) { k.EndpointFailures = 1 })
	requireConverged(t, r.apply())
}

func TestHostThatLostItsCertificateAsksForAnother(t *testing.T) {
	for name, lose := range map[string]func(*rig){
		"deleted": func(r *rig) { r.betweenPasses(func() { require.NoError(r.t, r.administrator().Remove(clientCert)) }) },
		"expired": func(r *rig) { r.write(clientCert, string(certificatePEM(time.Now().Add(-time.Minute)))) },
		"damaged": func(r *rig) { r.write(clientCert, "damaged") },
	} {
		t.Run(name, func(t *testing.T) {
			r := joined(t)
			r.approve(false)
			started := r.watch(simhost.ServiceStarted)
			lose(r)
			assert.True(t, r.plan().NeedsCertificate)
			assert.True(t, r.apply().NeedsCertificate)
			assert.True(t, r.apply().NeedsCertificate)
			assert.Equal(t, []string{"kubelet"}, started(), "one restart, however often it is asked")
			r.approve(true)
			r.converge()
		})
	}
}

func TestOldOverlayCertificatesArePruned(t *testing.T) {
	r := joined(t)
	path := func(name string) string { return `C:\k\cni\config\ovnkube-client-` + name + ".pem" }
	for _, name := range []string{"2026-01-01", "2026-01-02", "2026-01-03", "2026-01-04", "current"} {
		r.write(path(name), "certificate")
	}
	requireConverged(t, r.apply())
	left := slices.DeleteFunc(r.Show().Files, func(file string) bool { return !strings.Contains(file, "ovnkube") })
	assert.Equal(t, []string{path("2026-01-03"), path("2026-01-04"), path("current")}, left)
}

func TestNodeFollowsItsAddressButNotItsDefaultRoute(t *testing.T) {
	move := func(address string) func(*simhost.Knobs) {
		return func(k *simhost.Knobs) { k.OtherAddress = netip.MustParseAddr(address) }
	}
	r := joined(t)
	started := r.watch(simhost.ServiceStarted)
	r.Tune(move("127.0.0.8"))
	requireConverged(t, r.apply())
	assert.Empty(t, started())

	r = joined(t, func(c *simhost.Config) { move("127.0.0.8")(&c.Knobs) })
	started = r.watch(simhost.ServiceStarted)
	for _, address := range []string{"127.0.0.9", "127.0.0.8", "127.0.0.9"} {
		r.Tune(move(address))
		r.passTime(time.Minute)
		requireConverged(t, r.apply())
	}
	assert.Empty(t, started(), "no loss has lasted")
	r.passTime(2 * time.Minute)
	requireConverged(t, r.apply())
	kubelet, err := r.administrator().Service("kubelet")
	require.NoError(t, err)
	assert.Contains(t, kubelet.Command, "--ip=127.0.0.9")
}
