package simhost_test

import (
	"io"
	"io/fs"
	"net"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/winch-operator/winch/test/simhost"
)

func TestHostListensOnlyOnLoopback(t *testing.T) {
	_, err := simhost.New(simhost.Config{Address: netip.AddrPortFrom(netip.IPv4Unspecified(), 0)})
	assert.ErrorContains(t, err, "loopback")
}

func TestLoginNeedsTheUserAndAProtectedKeyFile(t *testing.T) {
	host := newHost(t, simhost.Config{})
	admitted := func(user string, key ssh.Signer) bool {
		client, err := login(host, user, key)
		return err == nil && client.Close() == nil
	}
	assert.True(t, admitted("administrator", key))
	assert.True(t, admitted(`CORP\Administrator`, key))
	assert.False(t, admitted("Administrator\n", key))
	assert.False(t, admitted("capi", key))

	next, p := newKey(), host.Spawn("")
	assert.False(t, admitted("Administrator", next))
	require.NoError(t, p.WriteFile(`C:\ProgramData\ssh\new`, []byte(line(next))))
	require.NoError(t, p.Rename(`C:\ProgramData\ssh\new`, simhost.AuthorizedKeysPath))
	assert.False(t, admitted("Administrator", next), "the file is open to all")
	require.NoError(t, p.Protect(simhost.AuthorizedKeysPath))
	assert.True(t, admitted("Administrator", next))
	assert.False(t, admitted("Administrator", key))

	host.Tune(func(k *simhost.Knobs) { k.RefuseLoginsUntil = time.Now().Add(time.Hour) })
	assert.False(t, admitted("Administrator", next))
	await(t, host, func(s simhost.Snapshot) bool { return s.OpenConnections == 0 })
}

func TestShellRunsOnlyAnUnquotedPathWithPlainArguments(t *testing.T) {
	host := newHost(t, simhost.Config{})
	client := connect(t, host)
	output, err := run(client, `.\AGENT.exe echo --flag=C:\k`)
	require.NoError(t, err)
	assert.Equal(t, `C:\Users\Administrator\AGENT.exe [echo --flag=C:\k]`, output)

	refused := []string{
		`agent.exe echo`, `./agent.exe echo`, `".\agent.exe" echo`, `.\agent.exe echo a;b`, `.\agent.exe echo $x`,
		`.\agent.exe echo %x%`, `.\agent.exe echo C:\k\`, ".\\agent.exe echo\n", `.\absent.exe`, `powershell.exe -c dir`,
	}
	for _, command := range refused {
		_, err := run(client, command)
		assert.ErrorAs(t, err, new(*ssh.ExitError), command)
	}
	assert.Len(t, host.Journal(simhost.CommandRefused), len(refused))
	assert.Equal(t, len(refused)+1, host.Show().SSHCommands)
	assert.Equal(t, 1, host.Show().PowerShellCommands)
}

func TestOnlyIntactBytesRun(t *testing.T) {
	host := newHost(t, simhost.Config{})
	client := connect(t, host)
	runs := func(image []byte) bool {
		require.NoError(t, host.WriteFile(agentPath, image))
		_, err := run(client, `.\agent.exe echo`)
		return err == nil
	}
	for _, image := range [][]byte{agentImage, simhost.AgentVariant(agentImage, "next"), simhost.BrokenAgent(agentImage)} {
		assert.True(t, runs(image))
		assert.False(t, runs(image[:len(image)-1]))
		for _, at := range []int{0, len(image) / 2, len(image) - 10} {
			damaged := slices.Clone(image)
			damaged[at]++
			assert.False(t, runs(damaged))
		}
	}
	assert.False(t, runs(simhost.AgentVariant([]byte("another program"), "next")))
	assert.False(t, runs(nil))
}

func TestRebootCutsTheCommandWithNoExitStatus(t *testing.T) {
	host := newHost(t, simhost.Config{Knobs: simhost.Knobs{RebootTime: time.Hour}})
	_, err := run(connect(t, host), `.\agent.exe reboot`)
	require.Error(t, err)
	assert.NotErrorAs(t, err, new(*ssh.ExitError))
	_, err = login(host, host.User(), key)
	assert.ErrorAs(t, err, new(*net.OpError))
}

func TestCommandSurvivesADisconnect(t *testing.T) {
	host := newHost(t, simhost.Config{})
	unlock, err := host.Spawn("").Lock(t.Context())
	require.NoError(t, err)
	client := connect(t, host)
	go func() { _, _ = run(client, `.\agent.exe lock`) }()
	await(t, host, func(s simhost.Snapshot) bool { return slices.Contains(s.Processes, agentPath) })
	host.CutSSH()
	require.Error(t, client.Wait())
	assert.NotContains(t, host.Show().Directories, `C:\locked`)
	unlock()
	await(t, host, func(s simhost.Snapshot) bool { return slices.Contains(s.Directories, `C:\locked`) })
}

func TestAgentIsKilledAfterSoManyCalls(t *testing.T) {
	host := newHost(t, simhost.Config{Knobs: simhost.Knobs{KillAgentAfterCalls: 1}})
	client := connect(t, host)
	output, err := run(client, `.\agent.exe mkdirs a b`)
	require.Error(t, err)
	assert.Empty(t, output)
	assert.Contains(t, host.Show().Directories, `C:\a`)
	assert.NotContains(t, host.Show().Directories, `C:\b`)
	_, err = run(client, `.\agent.exe mkdirs b c`)
	assert.NoError(t, err)
}

func TestEndlessReplyGoesOn(t *testing.T) {
	session, err := connect(t, newHost(t, simhost.Config{Knobs: simhost.Knobs{Reply: simhost.EndlessReply}})).NewSession()
	require.NoError(t, err)
	stdout, err := session.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, session.Start(`.\agent.exe echo`))
	_, err = io.CopyN(io.Discard, stdout, 5<<20)
	assert.NoError(t, err)
}

func TestSFTPTakesEveryFormOfAWindowsPath(t *testing.T) {
	host := newHost(t, simhost.Config{})
	client := transfer(t, host)
	home, err := client.Getwd()
	require.NoError(t, err)
	assert.Equal(t, "/C:/Users/Administrator", home)
	require.NoError(t, client.Mkdir("box"))
	for _, path := range []string{"box/f", `BOX\F`, `C:\Users\Administrator\box\f`, "c:/users/administrator/box/f", home + "/box/f"} {
		require.NoError(t, upload(client, path, []byte(path)))
		stored, err := host.ReadFile(`C:\Users\Administrator\box\f`)
		require.NoError(t, err)
		assert.Equal(t, path, string(stored))
	}
	assert.ErrorIs(t, upload(client, "absent/f", nil), fs.ErrNotExist)

	require.NoError(t, upload(client, "box/g", nil))
	assert.Error(t, client.Rename("box/g", "box/f"))
	assert.NoError(t, client.PosixRename("box/g", "box/f"))
	entries, err := client.ReadDir("box")
	require.NoError(t, err)
	require.Len(t, entries, 1)
	assert.Zero(t, entries[0].Size())
}

func TestCutUploadLeavesPartOfAFileAndNoHandle(t *testing.T) {
	host := newHost(t, simhost.Config{Knobs: simhost.Knobs{CutAfterBytes: 1 << 20}})
	data := simhost.Executable{Name: "big.exe", Size: 4 << 20}.Bytes()
	require.Error(t, upload(transfer(t, host), "big", data))
	await(t, host, func(simhost.Snapshot) bool { return len(host.Journal(simhost.FileUploaded)) == 1 })
	assert.Less(t, host.Journal(simhost.FileUploaded)[0].Bytes, int64(1<<20))

	client := transfer(t, host)
	require.NoError(t, upload(client, "big", data))
	require.NoError(t, client.Rename("big", "big.exe"))
	assert.NoError(t, host.Spawn("").CanRun(host.Home()+`\big.exe`, "big.exe"))
}

func TestSlowLinkTakesAtLeastItsTime(t *testing.T) {
	host := newHost(t, simhost.Config{})
	client := transfer(t, host)
	host.Tune(func(k *simhost.Knobs) { k.RoundTrip = 50 * time.Millisecond })
	began := time.Now()
	_, err := client.Stat(".")
	require.NoError(t, err)
	assert.GreaterOrEqual(t, time.Since(began), 50*time.Millisecond)

	host.Tune(func(k *simhost.Knobs) { k.RoundTrip, k.BitsPerSecond = 0, 8<<20 })
	began = time.Now()
	require.NoError(t, upload(client, "f", make([]byte, 256<<10)))
	assert.Greater(t, time.Since(began), 200*time.Millisecond)
}

func TestHungConnectionAnswersNothingWhileANewOneWorks(t *testing.T) {
	host := newHost(t, simhost.Config{})
	hung := connect(t, host)
	host.HangSSH()
	result := make(chan error)
	go func() {
		_, err := run(hung, `.\agent.exe echo`)
		result <- err
	}()
	_, err := run(connect(t, host), `.\agent.exe echo`)
	require.NoError(t, err)
	require.NoError(t, hung.Close())
	assert.Error(t, <-result)
	await(t, host, func(s simhost.Snapshot) bool { return s.OpenConnections == 1 })
	assert.Equal(t, 1, host.Show().SSHCommands)
}

func BenchmarkUpload(b *testing.B) {
	client := transfer(b, newHost(b, simhost.Config{}))
	data := simhost.Executable{Size: 32 << 20}.Bytes()
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		require.NoError(b, upload(client, "f", data))
	}
}
