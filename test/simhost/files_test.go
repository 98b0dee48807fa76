package simhost_test

import (
	"io/fs"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/agent"
	"github.com/winch-operator/winch/test/simhost"
)

func TestRunningExecutableCanOnlyBeRenamed(t *testing.T) {
	host := newHost(t, simhost.Config{})
	running, p := host.Spawn(agentPath), host.Spawn("")
	require.NoError(t, p.WriteFile(`C:\new`, nil))
	_, err := p.Create(agentPath)
	assert.ErrorIs(t, err, simhost.ErrInUse)
	assert.ErrorIs(t, p.Rename(`C:\new`, agentPath), simhost.ErrInUse)
	assert.ErrorIs(t, p.Rename(host.Home(), `C:\moved`), simhost.ErrInUse)
	require.NoError(t, p.Rename(agentPath, `C:\old`))
	assert.ErrorIs(t, p.Remove(`C:\OLD`), simhost.ErrInUse)
	running.Kill()
	assert.NoError(t, p.Remove(`C:\OLD`))
}

func TestPathsAreThoseOfWindows(t *testing.T) {
	p := newHost(t, simhost.Config{}).Spawn("")
	require.NoError(t, p.Mkdir(`C:\k`))
	assert.ErrorIs(t, p.Mkdir(`c:\K`), fs.ErrExist)
	assert.ErrorIs(t, p.Mkdir(`C:\a\b`), fs.ErrNotExist)
	for _, path := range []string{`C:\k\registry:5000`, `C:\k\*.example`, `k\x`, `D:\x`} {
		assert.Error(t, p.Mkdir(path), path)
	}
}

func TestPowerCutKillsProcessesAndLosesOpenFiles(t *testing.T) {
	host := newHost(t, simhost.Config{})
	p := host.Spawn("")
	require.NoError(t, p.WriteFile(`C:\closed`, []byte("kept")))
	open, err := p.Create(`C:\open`)
	require.NoError(t, err)
	_, err = open.Write([]byte("lost"))
	require.NoError(t, err)
	assert.ErrorIs(t, p.Rename(`C:\open`, `C:\moved`), simhost.ErrInUse)

	host.Off()
	require.NoError(t, host.On())
	assert.ErrorIs(t, open.Close(), simhost.ErrKilled)
	assert.ErrorIs(t, p.Mkdir(`C:\late`), simhost.ErrKilled)
	for path, want := range map[string]string{`C:\closed`: "kept", `C:\open`: ""} {
		data, err := host.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, want, string(data))
	}
}

func TestFullDiskRefusesWritesUntilRoomIsMade(t *testing.T) {
	host := newHost(t, simhost.Config{})
	p := host.Spawn("")
	host.SetFreeBytes(3)
	assert.ErrorIs(t, p.WriteFile(`C:\f`, []byte("four")), agent.ErrDiskFull)
	require.NoError(t, p.Remove(agentPath))
	assert.NoError(t, p.WriteFile(`C:\f`, []byte("four")))
}

func TestExposureIsRememberedAfterTheFileIsProtected(t *testing.T) {
	host := newHost(t, simhost.Config{})
	p := host.Spawn("")
	require.NoError(t, p.Mkdir(`C:\safe`))
	require.NoError(t, p.WriteFile(`C:\safe\token`, []byte("a secret")))
	assert.Empty(t, host.Exposed("secret"))

	require.NoError(t, p.WriteFile(`C:\staged`, []byte("a secret")))
	require.NoError(t, p.Rename(`C:\staged`, `C:\safe\token`))
	assert.False(t, host.Private(`C:\safe\token`))
	require.NoError(t, p.Protect(`C:\safe`))
	assert.True(t, host.Private(`C:\safe\token`))
	require.NoError(t, p.WriteFile(`C:\reused`, []byte("a secret")))
	require.NoError(t, p.WriteFile(`C:\reused`, []byte("nothing")))
	assert.Equal(t, []string{`C:\reused`, `C:\staged`}, host.Exposed("secret"))

	require.NoError(t, p.WriteFile(`C:\safe\log`, []byte("nothing")))
	require.NoError(t, p.Rename(`C:\safe\log`, `C:\log`))
	assert.True(t, host.Private(`C:\log`))
}

func TestHostsShareIdenticalContent(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	data := simhost.Executable{Size: 4 << 20}.Bytes()
	before := heap()
	for range 20 {
		require.NoError(t, newHost(t, simhost.Config{}).WriteFile(`C:\f`, data))
	}
	assert.Less(t, heap()-before, int64(3*len(data)))
	runtime.KeepAlive(data)
}
