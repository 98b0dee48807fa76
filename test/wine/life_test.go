//go:build linux

package wine_test

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/agent"
	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/ssh/remote"
	"github.com/winch-operator/winch/internal/ssh/sshkey"
	"github.com/winch-operator/winch/test/wine"
)

// maxAgentBytes matters because every join uploads the agent.
const maxAgentBytes = 15_000_000

const (
	runtimeExe, runtimeLog = `C:\k\containerd\containerd.exe`, `C:\var\log\containerd\starts.log`
	proxyExe, proxyLog     = `C:\k\kube-proxy.exe`, `C:\var\log\kube-proxy\starts.log`
	runnerExe              = `C:\k\kube-log-runner.exe`
	configFile             = `C:\k\kube-proxy.conf`
	mirrorFile, mirror     = `C:\k\containerd\registries\registry.example.com_5000_\hosts.toml`, "server = 'https://mirror.example.com'\r\n"
)

func TestTheAgentIsSmall(t *testing.T) {
	size := len(wine.Build(t, "./cmd/winch-agent"))
	t.Logf("winch-agent.exe has %d bytes", size)
	assert.LessOrEqual(t, size, maxAgentBytes)
}

// life is one host's story. Each stage starts where the one before left off.
type life struct {
	node
	standIn []byte
	blobs   map[string]remote.Source
	// home is what the login's directory held at first.
	home []string
}

func TestLifeOfANode(t *testing.T) {
	needDefaultRoute(t)
	l := &life{node: node{Prefix: wine.New(t), key: newKey(t), agent: wine.Build(t, "./cmd/winch-agent")}}
	l.serve(t)
	l.standIn, l.blobs = wine.Build(t, wine.StandIn), map[string]remote.Source{}
	l.spec, l.home = l.firstSpec(t), l.tree(t, wine.Home)
	l.write(t, `C:\windows\system32\dism.exe`, l.standIn)
	defer func() {
		if t.Failed() {
			log, _ := os.ReadFile(l.server.Log)
			t.Log(l.read(agent.LogDir+`\commands.log`), l.read(agent.LogDir+`\winch-agent.log`), string(log))
		}
	}()

	for _, stage := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"a plan and a refusal leave the host untouched", l.lookOnly},
		{"it joins with one restart", l.join},
		{"it restarts a dead service and repairs files alone", l.repair},
		{"it comes back from a restart alone", l.restart},
		{"a new key replaces the old", l.rotateKey},
		{"a new agent takes over under running services", l.replaceAgent},
		{"a new program waits for a drain", l.upgrade},
		{"removal takes what was added", l.remove},
	} {
		if !t.Run(stage.name, stage.run) {
			return
		}
	}
}

func (l *life) firstSpec(t *testing.T) hostspec.Spec {
	packed := l.blob(l.standIn, archive(t, l.standIn))
	return hostspec.Spec{
		Core: &hostspec.Core{
			NodeName: hostspec.FromComputerName, Containers: true,
			Directories: []string{`C:\k`, `C:\var\log\containerd`, `C:\var\log\kube-proxy`},
			Files: []hostspec.File{
				{Path: runtimeExe, Blob: packed}, {Path: runnerExe, Blob: packed}, {Path: proxyExe, Blob: packed},
				{Path: configFile, Content: []byte("name: " + hostspec.NodeName), Template: true},
			},
			Services: []hostspec.Service{
				{Name: "containerd", Command: []string{runtimeExe, "serve", runtimeLog}, Reads: []string{runtimeExe}, Critical: true},
				{
					Name: "kube-proxy", Command: []string{runnerExe, "wrap", proxyExe, "serve", proxyLog, hostspec.NodeName, `C:\two words\`},
					DependsOn: []string{"containerd"}, Environment: []string{"NO_PROXY=.example.com,10.0.0.0/16"},
					Reads: []string{runnerExe, proxyExe, configFile}, Critical: true,
				},
			},
			Ports:              []hostspec.Port{{Rule: "ContainerLogsPort", Number: 10250}},
			DefenderExclusions: []string{runtimeExe},
		},
		Live: hostspec.Live{
			Files: []hostspec.File{{Path: mirrorFile, Content: []byte(mirror)}},
			Keys:  hostspec.Keys{Authorize: sshkey.Line(l.key.PublicKey())},
		},
	}
}

func (l *life) blob(content, sent []byte) *hostspec.Blob {
	l.blobs[hash(content)] = source(content, sent)
	return &hostspec.Blob{SHA256: hash(content), Size: int64(len(sent)), Archive: !bytes.Equal(content, sent)}
}

func (l *life) uploadMissing(t *testing.T) {
	status := l.ask(t, hostspec.Request{Verb: hostspec.Plan})
	require.Len(t, status.MissingBlobs, 1, "%+v", status)
	l.connected(t, func(host *remote.Host) error { return host.Upload(t.Context(), l.blobs[status.MissingBlobs[0]]) })
}

func (l *life) lookOnly(t *testing.T) {
	status := l.ask(t, hostspec.Request{Verb: hostspec.Plan})
	require.Nil(t, status.Problem)
	assert.False(t, status.Installed)
	assert.NotEmpty(t, status.Identity.BootID)

	const setup = `[HKEY_LOCAL_MACHINE\System\Setup]` + "\n" + `"OOBEInProgress"=dword:%08x` + "\n"
	require.NoError(t, l.Import(fmt.Sprintf(setup, 1)))
	status = l.ask(t, hostspec.Request{Verb: hostspec.Apply, Drained: true})
	require.NoError(t, l.Import(fmt.Sprintf(setup, 0)))
	require.NotNil(t, status.Problem)
	assert.Equal(t, hostspec.WindowsSetupRunning, status.Problem.Kind)
	assert.NoDirExists(t, l.Path(`C:\k`))
	assert.NoDirExists(t, l.Path(`C:\var`))
	assert.Empty(t, l.serviceCommand(agent.ServiceName))
}

func (l *life) join(t *testing.T) {
	l.uploadMissing(t)
	before := l.ask(t, hostspec.Request{Verb: hostspec.Apply, Drained: true})
	require.Nil(t, before.Problem)
	require.True(t, before.RebootNeeded, "dism exited with 3010")
	order := hostspec.Request{Verb: hostspec.Reboot, Drained: true, BootID: before.Identity.BootID}
	require.Nil(t, l.ask(t, order).Problem)
	require.Equal(t, 1, l.server.RestartsOrdered())
	require.Zero(t, l.starts(runtimeLog))

	// Wine only logs the order, so the test does what Windows would: it restarts, and the feature's services are there.
	for _, service := range []string{"hns", "vmcompute"} {
		output, err := l.Run("sc", "create", service, "binpath=", `C:\windows\system32\`+service+".exe")
		require.NoError(t, err, output)
	}
	require.NoError(t, l.Reboot())

	after := l.mustConverge(t, order)
	assert.NotEqual(t, before.Identity.BootID, after.Identity.BootID)
	assert.Equal(t, 1, l.server.RestartsOrdered(), "the order named a boot that is over")
	assert.Equal(t, hash(l.standIn), hash([]byte(l.read(proxyExe))))
	assert.Equal(t, "name: "+after.Identity.NodeName, l.read(configFile))
	assert.Equal(t, fmt.Sprintf(`[%q,"C:\\two words\\"]`+"\n", after.Identity.NodeName), l.read(proxyLog))
	assert.Contains(t, l.read(agent.LogDir+`\winch-agent.log`), `"msg"`)
}

func (l *life) repair(t *testing.T) {
	l.write(t, proxyLog+".quit", nil)
	l.awaitStarts(t, proxyLog, 2)

	config := l.read(configFile)
	l.write(t, configFile, nil)
	require.NoError(t, os.Remove(l.Path(mirrorFile)))
	await(t, func() bool { return l.read(configFile) == config && l.read(mirrorFile) == mirror })
	assert.Equal(t, 1, l.starts(runtimeLog))
}

func (l *life) restart(t *testing.T) {
	require.NoError(t, os.Remove(l.Path(runtimeExe)))
	require.NoError(t, l.Reboot())
	l.awaitStarts(t, runtimeLog, 2)
	l.awaitStarts(t, proxyLog, 3)
	l.mustConverge(t, hostspec.Request{Verb: hostspec.Plan})
}

func (l *life) rotateKey(t *testing.T) {
	old, next := l.key, newKey(t)
	l.spec.Live.Keys = hostspec.Keys{Authorize: sshkey.Line(next.PublicKey()), Revoke: []string{sshkey.Line(old.PublicKey())}}
	l.mustConverge(t, hostspec.Request{Verb: hostspec.Apply})
	l.key = next
	l.mustConverge(t, hostspec.Request{Verb: hostspec.Plan})
	_, err := l.dial(t, old)
	assert.ErrorIs(t, err, remote.ErrLoginRefused)
}

func (l *life) replaceAgent(t *testing.T) {
	const started = "the service started"
	log := agent.LogDir + `\winch-agent.log`
	before := strings.Count(l.read(log), started)
	l.agent = variant(l.agent)
	l.mustConverge(t, hostspec.Request{Verb: hostspec.Apply})
	assert.Contains(t, l.serviceCommand(agent.ServiceName), hash(l.agent)[:16])
	assert.Equal(t, before+1, strings.Count(l.read(log), started))
	assert.Equal(t, 2, l.starts(runtimeLog))
	assert.Equal(t, 3, l.starts(proxyLog))
}

func (l *life) upgrade(t *testing.T) {
	next := variant(l.standIn)
	l.spec.Core.Files[2] = hostspec.File{Path: proxyExe, Blob: l.blob(next, next)}
	l.uploadMissing(t)
	assert.NotEmpty(t, l.ask(t, hostspec.Request{Verb: hostspec.Apply}).Disruptive)
	assert.Equal(t, hash(l.standIn), hash([]byte(l.read(proxyExe))))

	l.mustConverge(t, hostspec.Request{Verb: hostspec.Apply, Drained: true})
	assert.Equal(t, hash(next), hash([]byte(l.read(proxyExe))))
	assert.Equal(t, 2, l.starts(runtimeLog))
	assert.Equal(t, 4, l.starts(proxyLog))
}

func (l *life) remove(t *testing.T) {
	l.write(t, `C:\k\notes.txt`, []byte("the administrator's"))
	for range 2 {
		status := l.ask(t, hostspec.Request{Verb: hostspec.Remove})
		require.Nil(t, status.Problem)
		require.True(t, status.Removed)
	}
	l.connected(t, func(host *remote.Host) error { return host.Leave(t.Context()) })

	for _, service := range []string{agent.ServiceName, "containerd", "kube-proxy"} {
		assert.Empty(t, l.serviceCommand(service), service)
	}
	assert.Equal(t, []string{".", "notes.txt"}, l.tree(t, `C:\k`))
	assert.Equal(t, l.home, l.tree(t, wine.Home))
}
