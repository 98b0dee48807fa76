package agent_test

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/agent"
	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/test/simhost"
)

func (r *rig) agentService() string {
	service, err := r.administrator().Service("winch-agent")
	require.NoError(r.t, err)
	require.True(r.t, service.Running && service.Automatic)
	return r.read(service.Command[0])
}

func TestAgentIsReplacedAndNoNodeServiceRestarts(t *testing.T) {
	r := joined(t)
	stopped := r.watch(simhost.ServiceStopped)
	for _, image := range [][]byte{simhost.AgentVariant(agentImage, "next"), agentImage} {
		r.agent = image
		plan := r.plan()
		assert.Equal(t, []string{"install this version of the agent"}, hostspec.Describe(plan.Live))
		assert.Empty(t, plan.Disruptive)
		requireConverged(t, r.apply())
		assert.Equal(t, string(image), r.agentService())
		agents := slices.DeleteFunc(r.Show().Files, func(path string) bool { return !strings.Contains(path, "agent") })
		assert.Len(t, agents, 2, "one in the inbox and one installed")
	}
	assert.Equal(t, []string{"winch-agent", "winch-agent"}, stopped())
}

func TestAgentThatFailsToStartGivesWayToThePreviousOne(t *testing.T) {
	r := joined(t)
	r.agent = simhost.BrokenAgent(agentImage)
	r.setFile(hostspec.File{Path: mirrorFile, Content: []byte("second mirror")})
	requireProblem(t, r.apply(), hostspec.AgentFailed, `C:\var\log\winch-agent`)
	assert.Equal(t, string(agentImage), r.agentService())
	assert.Equal(t, "first mirror", r.read(mirrorFile))
	assert.True(t, r.serving())
}

func TestAgentThatDiesOnceStartedHasFailed(t *testing.T) {
	r := newRig(t, func(c *simhost.Config) {
		c.Agent.Serve = func(context.Context, agent.System) {} // It dies at once.
	})
	requireProblem(t, r.applyDrained(), hostspec.AgentFailed, "does not run")
	assert.Empty(t, r.Show().Services)
}

// untimelyStart is a host on which Windows starts the agent's service, as it does after a boot or a crash,
// just before a command deletes the last sign of life.
type untimelyStart struct {
	agent.System
	armed *atomic.Bool
	// waiting hears from the service once it has found the old sign and asks for the lock.
	waiting chan struct{}
	service bool
}

func (u untimelyStart) Remove(path string) error {
	if strings.HasSuffix(path, `\alive`) && u.armed.Load() {
		if err := u.StartService(context.Background(), "winch-agent"); err != nil {
			return err
		}
		<-u.waiting
	}
	return u.System.Remove(path)
}

func (u untimelyStart) Lock(ctx context.Context) (func(), error) {
	if u.service && u.armed.CompareAndSwap(true, false) {
		close(u.waiting)
	}
	return u.System.Lock(ctx)
}

func TestAgentThatWindowsStartsInMidSwapHasNotFailed(t *testing.T) {
	armed, waiting := new(atomic.Bool), make(chan struct{})
	r := joined(t, seeing(func(sys agent.System) agent.System {
		return untimelyStart{System: sys, armed: armed, waiting: waiting, service: strings.HasPrefix(sys.Executable(), `C:\k\`)}
	}))
	require.NoError(t, r.administrator().StopService(r.ctx, "winch-agent"))
	armed.Store(true)
	r.agent = simhost.AgentVariant(agentImage, "next")
	requireConverged(t, r.apply())
	assert.False(t, armed.Load(), "the service was never started out of turn")
	assert.Equal(t, string(r.agent), r.agentService())
}

func TestDamagedAgentIsSentAgain(t *testing.T) {
	for name, damaged := range map[string][]byte{
		"does not run": bytes.Repeat([]byte{0}, len(simhost.AgentVariant(agentImage, "a"))),
		"still runs":   simhost.AgentVariant(agentImage, "b"),
	} {
		r := newRig(t)
		r.agent = simhost.AgentVariant(agentImage, "a")
		r.write(r.inbox("agent-"+hashOf(r.agent)+".exe"), string(damaged))
		require.Nil(t, r.apply().Problem, name)
		assert.Equal(t, string(r.agent), r.agentService(), name)
	}
}
