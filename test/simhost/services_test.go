package simhost_test

import (
	"io/fs"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/agent"
	"github.com/winch-operator/winch/test/simhost"
)

func TestServicesNeedTheirBinaryAndDependencies(t *testing.T) {
	host := newHost(t, simhost.Config{})
	p, ctx := host.Spawn(""), t.Context()
	putService(t, p, agent.ServiceConfig{Name: "top", DependsOn: []string{"BASE"}})
	assert.Error(t, p.StartService(ctx, "top"))
	require.NoError(t, p.PutService(agent.ServiceConfig{Name: "base", Command: []string{`C:\absent.exe`}}))
	assert.Error(t, p.StartService(ctx, "top"))

	putService(t, p, agent.ServiceConfig{Name: "base"})
	require.NoError(t, p.StartService(ctx, "top"))
	assert.Equal(t, map[string]string{"base": simhost.Running, "top": simhost.Running}, host.Show().Services)
	assert.ErrorContains(t, p.StopService(ctx, "base"), "top depends on it")

	require.NoError(t, p.DeleteService("top"))
	assert.ErrorContains(t, p.PutService(agent.ServiceConfig{Name: "top", Command: []string{"x"}}), "marked for deletion")
	require.NoError(t, p.StopService(ctx, "top"))
	_, err := p.Service("top")
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestOnlyAutomaticServicesComeBack(t *testing.T) {
	host := newHost(t, simhost.Config{})
	p := host.Spawn("")
	putService(t, p, agent.ServiceConfig{Name: "manual"})
	putService(t, p, agent.ServiceConfig{Name: "automatic", Automatic: true})
	for _, interrupt := range []func(){
		func() {
			require.NoError(t, host.CrashService("manual"))
			require.NoError(t, host.CrashService("automatic"))
		},
		host.Reboot,
	} {
		require.NoError(t, p.StartService(t.Context(), "manual"))
		require.NoError(t, p.StartService(t.Context(), "automatic"))
		interrupt()
		await(t, host, func(s simhost.Snapshot) bool { return s.Services["automatic"] == simhost.Running })
		assert.Equal(t, simhost.Stopped, host.Show().Services["manual"])
	}
	assert.Len(t, host.Journal(simhost.ServiceStarted), 5)
}

func TestBrokenProgramsFailToStart(t *testing.T) {
	host := newHost(t, simhost.Config{})
	p := host.Spawn("")
	start := func(image []byte) error {
		require.NoError(t, p.WriteFile(`C:\s.exe`, image))
		require.NoError(t, p.PutService(agent.ServiceConfig{Name: "s", Command: []string{`C:\s.exe`, "service"}}))
		defer func() { require.NoError(t, p.StopService(t.Context(), "s")) }()
		return p.StartService(t.Context(), "s")
	}
	assert.NoError(t, start(simhost.AgentVariant(agentImage, "next")))
	assert.Error(t, start(simhost.BrokenAgent(agentImage)))
	assert.Error(t, start(simhost.Executable{Name: "kubelet.exe", Broken: true}.Bytes()))
	host.Tune(func(k *simhost.Knobs) { k.FailingServices = []string{"S"} })
	assert.Error(t, start(agentImage))
}

func TestStopEndsAProcessThatOverstays(t *testing.T) {
	p := newHost(t, simhost.Config{Knobs: simhost.Knobs{ProcessLinger: time.Hour}}).Spawn("")
	putService(t, p, agent.ServiceConfig{Name: "s"})
	require.NoError(t, p.StartService(t.Context(), "s"))
	require.NoError(t, p.StopService(t.Context(), "s"))
	assert.NoError(t, p.Remove(`C:\s.exe`))
}

func TestInterruptedStopLeavesAProcessThatHoldsItsFile(t *testing.T) {
	var stopper *simhost.Process
	host := newHost(t, simhost.Config{Knobs: simhost.Knobs{ProcessLinger: time.Hour}, Observe: func(e simhost.Event) {
		if e.Kind == simhost.ServiceStopped {
			stopper.Kill()
		}
	}})
	p := host.Spawn("")
	stopper = host.Spawn("")
	putService(t, p, agent.ServiceConfig{Name: "s"})
	require.NoError(t, p.StartService(t.Context(), "s"))
	require.ErrorIs(t, stopper.StopService(t.Context(), "s"), simhost.ErrKilled)
	await(t, host, func(s simhost.Snapshot) bool { return s.Services["s"] == simhost.Stopped })
	assert.ErrorIs(t, p.Remove(`C:\s.exe`), simhost.ErrInUse)
	require.NoError(t, p.EndProcesses(t.Context(), `C:\S.exe`))
	assert.NoError(t, p.Remove(`C:\s.exe`))
}

func TestLockEndsWithItsProcess(t *testing.T) {
	host := newHost(t, simhost.Config{})
	holder := host.Spawn("")
	_, err := holder.Lock(t.Context())
	require.NoError(t, err)
	go holder.Kill()
	_, err = host.Spawn("").Lock(t.Context())
	require.NoError(t, err)
	assert.Error(t, holder.Context().Err())
}
