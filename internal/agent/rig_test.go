package agent_test

import (
	"context"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/winch-operator/winch/internal/agent"
	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/ssh/remote"
	"github.com/winch-operator/winch/test/simhost"
)

const patience = time.Minute

// rig is a simulated host, and the operator's side of the wire to it.
type rig struct {
	*simhost.Host
	t      testing.TB
	ctx    context.Context
	signer ssh.Signer
	conn   *remote.Host
	agent  []byte
	spec   hostspec.Spec
	blobs  map[string][]byte

	approving atomic.Bool
	networks  atomic.Int32
}

type options = func(*simhost.Config)

// seeing has each process of the agent, service and commands alike, see the host through a wrapper.
func seeing(wrap func(agent.System) agent.System) options {
	return func(c *simhost.Config) {
		c.Agent.Serve = func(ctx context.Context, sys agent.System) { agent.Serve(ctx, wrap(sys)) }
		c.Agent.Main = func(ctx context.Context, sys agent.System, args []string, stdout io.Writer) error {
			return agent.Main(ctx, wrap(sys), args, stdout)
		}
	}
}

func newSigner() ssh.Signer {
	_, key, _ := ed25519.GenerateKey(nil)
	signer, _ := ssh.NewSignerFromKey(key)
	return signer
}

func keyLine(signer ssh.Signer) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(signer.PublicKey())))
}

func newRig(t testing.TB, configure ...options) *rig {
	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	t.Cleanup(cancel)
	r := &rig{t: t, ctx: ctx, signer: newSigner(), agent: agentImage, blobs: map[string][]byte{}}
	r.spec = r.nodeSpec()
	config := simhost.Config{
		Name: "Worker-1", Containers: true, AuthorizedKeys: []string{keyLine(r.signer)},
		Agent:    simhost.Agent{Image: agentImage, Main: agent.Main, Serve: agent.Serve},
		Programs: map[string]simhost.Program{"kubelet.exe": r.kubelet, "overlay.exe": r.overlay},
	}
	for _, option := range configure {
		option(&config)
	}
	var err error
	r.Host, err = simhost.New(config)
	require.NoError(t, err)
	t.Cleanup(r.Close)
	return r
}

func joined(t testing.TB, configure ...options) *rig {
	r := newRig(t, configure...)
	r.join()
	return r
}

func (r *rig) join() {
	r.t.Helper()
	r.approve(true)
	r.upload(r.plan())
	r.converge()
}

func (r *rig) approve(yes bool) {
	r.approving.Store(yes)
	r.Tune(func(*simhost.Knobs) {})
}

// connected does work over SSH, and again on a new connection whenever one is cut.
func (r *rig) connected(work func(*remote.Host) error) {
	r.t.Helper()
	for {
		require.NoError(r.t, r.ctx.Err())
		if r.conn == nil {
			conn, err := remote.Dial(r.ctx, remote.Target{Address: r.Address(), User: r.User(), HostKey: r.HostKey()}, r.signer)
			if require.NotErrorIs(r.t, err, remote.ErrLoginRefused); err != nil {
				continue
			}
			r.conn = conn
			r.t.Cleanup(conn.Close)
		}
		if err := work(r.conn); !errors.Is(err, remote.ErrCut) {
			require.NoError(r.t, err)
			return
		}
		r.conn = nil
	}
}

func (r *rig) run(request hostspec.Request) (status hostspec.Status) {
	r.t.Helper()
	request.Spec, request.Now = r.spec, time.Now()
	r.connected(func(conn *remote.Host) (err error) {
		status, err = conn.Run(r.ctx, sourceOf(hashOf(r.agent), r.agent), request)
		return err
	})
	return status
}

func (r *rig) plan() hostspec.Status { return r.run(hostspec.Request{Verb: hostspec.Plan}) }

func (r *rig) apply() hostspec.Status {
	return r.run(hostspec.Request{Verb: hostspec.Apply, Patience: patience})
}

func (r *rig) applyDrained() hostspec.Status {
	return r.run(hostspec.Request{Verb: hostspec.Apply, Drained: true, AwaitCertificate: true, Patience: patience})
}

func (r *rig) converge() {
	r.t.Helper()
	requireConverged(r.t, r.applyDrained())
}

func (r *rig) remove() {
	r.t.Helper()
	status := r.run(hostspec.Request{Verb: hostspec.Remove})
	require.Nil(r.t, status.Problem)
	require.True(r.t, status.Removed)
	r.connected(func(conn *remote.Host) error { return conn.Leave(r.ctx) })
}

func (r *rig) upload(status hostspec.Status) {
	r.t.Helper()
	var sources []remote.Source
	for _, hash := range status.MissingBlobs {
		sources = append(sources, sourceOf(hash, r.blobs[hash]))
	}
	r.connected(func(conn *remote.Host) error { return conn.Upload(r.ctx, sources...) })
}

// killStride keeps the tests that kill the agent at point after point to a few seconds.
const killStride = 7

// killedAfter runs a request in a process that dies after so many system calls, and says whether it did.
func (r *rig) killedAfter(calls int, request hostspec.Request) bool {
	request.Spec = r.spec
	body, err := json.Marshal(request)
	require.NoError(r.t, err)
	executable := r.inbox("agent-" + hashOf(r.agent) + ".exe")
	r.write(executable, string(r.agent))
	r.write(r.inbox("request.json"), string(body))
	p := r.Spawn(executable)
	defer p.Kill()
	p.KillAfter(calls)
	_ = agent.Main(p.Context(), p, []string{"run", hashOf(body)}, io.Discard)
	return p.Context().Err() != nil
}

func (r *rig) inbox(name string) string { return r.Home() + `\winch\` + name }

// setFile replaces the spec's file of the same path.
func (r *rig) setFile(file hostspec.File) {
	for _, files := range [][]hostspec.File{r.spec.Core.Files, r.spec.Live.Files} {
		if i := slices.IndexFunc(files, func(other hostspec.File) bool { return other.Path == file.Path }); i >= 0 {
			files[i] = file
		}
	}
}

func (r *rig) upgrade(path string) { r.setFile(r.payloadFile(path, program(path, "next"))) }

func (r *rig) read(path string) string {
	data, _ := r.ReadFile(path)
	return string(data)
}

func (r *rig) write(path, content string) { require.NoError(r.t, r.WriteFile(path, []byte(content))) }

func (r *rig) has(path string) bool { return slices.Contains(r.Show().Files, path) }

// administrator is someone at the host's console.
func (r *rig) administrator() *simhost.Process { return r.Spawn(`C:\Windows\System32\cmd.exe`) }

// betweenPasses keeps the agent's service from seeing half a change, or holding a file open during it.
func (r *rig) betweenPasses(change func()) {
	unlock, err := r.administrator().Lock(r.ctx)
	require.NoError(r.t, err)
	defer unlock()
	change()
}

func (r *rig) passTime(d time.Duration) { r.Tune(func(k *simhost.Knobs) { k.ClockOffset += d }) }

func (r *rig) powerCycle() {
	r.Off()
	require.NoError(r.t, r.On())
}

func (r *rig) await(done func() bool) {
	r.t.Helper()
	require.NoError(r.t, r.Await(r.ctx, done), "services: %v", r.Show().Services)
}

func (r *rig) serving() bool {
	services := r.Show().Services
	return !slices.ContainsFunc(nodeServices, func(name string) bool { return services[name] != simhost.Running })
}

// watch gives a function that lists the subjects of such events from now on.
func (r *rig) watch(kinds ...simhost.EventKind) func() []string {
	seen := len(r.Journal(kinds...))
	return func() (subjects []string) {
		for _, event := range r.Journal(kinds...)[seen:] {
			subjects = append(subjects, event.Subject)
		}
		return subjects
	}
}

// watchChanges is watch for everything that alters the host outside the inbox.
func (r *rig) watchChanges() func() []string {
	changes := r.watch(simhost.FileWritten, simhost.FileRenamed, simhost.FileRemoved, simhost.SettingChanged, simhost.RebootOrdered,
		simhost.ServiceDefined, simhost.ServiceStarted, simhost.ServiceStopped, simhost.ServiceDeleted, simhost.NetworkDeleted)
	return func() []string {
		return slices.DeleteFunc(changes(), func(subject string) bool { return strings.HasPrefix(subject, r.inbox("")) })
	}
}

func requireConverged(t testing.TB, status hostspec.Status) {
	t.Helper()
	require.True(t, status.Converged(), "%+v, problem %+v", status, status.Problem)
}

func requireProblem(t *testing.T, status hostspec.Status, kind hostspec.ProblemKind, words string) {
	t.Helper()
	require.NotNil(t, status.Problem, "%+v", status)
	require.Equal(t, kind, status.Problem.Kind, status.Problem.Message)
	require.Contains(t, status.Problem.Message, words)
}
