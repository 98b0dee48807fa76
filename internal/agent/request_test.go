package agent_test

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/agent"
	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/ssh/remote"
	"github.com/winch-operator/winch/test/simhost"
)

func TestRequestForAnotherNodeChangesNothing(t *testing.T) {
	for _, r := range []*rig{newRig(t), joined(t)} {
		r.setFile(hostspec.File{Path: mirrorFile, Content: []byte("second mirror")})
		changes := r.watchChanges()
		for _, verb := range []hostspec.Verb{hostspec.Plan, hostspec.Apply, hostspec.Reboot, hostspec.Remove, hostspec.Hold} {
			status := r.run(hostspec.Request{Verb: verb, Node: "other", Hold: hostspec.HoldPaused, Drained: true, BootID: r.Show().BootID})
			assert.Equal(t, "worker-1", status.Identity.NodeName, verb)
			assert.False(t, status.Removed)
		}
		assert.Empty(t, changes())
		assert.True(t, r.run(hostspec.Request{Verb: hostspec.Remove, Node: "worker-1"}).Removed)
	}
}

func TestRequestThatTheAgentCannotFullyReadIsRefused(t *testing.T) {
	r := joined(t)
	changes := r.watchChanges()
	for word, body := range map[string]string{
		"dryRun": `{"verb":"Remove","dryRun":true}`,
		"later":  `{"verb":"Apply","spec":{"live":{"later":1}}}`,
		"Frozen": `{"verb":"Hold","hold":"Frozen"}`,
		"Wipe":   `{"verb":"Wipe"}`,
	} {
		r.write(r.inbox("request.json"), body)
		var output bytes.Buffer
		require.NoError(t, agent.Main(r.ctx, r.Spawn(r.inbox("agent-"+hashOf(r.agent)+".exe")), []string{"run", hashOf([]byte(body))}, &output))
		var status hostspec.Status
		require.NoError(t, json.Unmarshal(output.Bytes(), &status))
		requireProblem(t, status, hostspec.ApplyFailed, word)
	}
	assert.Empty(t, changes())
}

func TestPreviousAgentMakesLiveChangesWhileTheNewOneFails(t *testing.T) {
	r := joined(t)
	r.agent = simhost.BrokenAgent(agentImage)
	requireProblem(t, r.apply(), hostspec.AgentFailed, "does not run")
	r.setFile(hostspec.File{Path: mirrorFile, Content: []byte("second mirror")})
	request := hostspec.Request{Verb: hostspec.Apply, Spec: hostspec.Spec{Live: r.spec.Live}}

	status, err := r.conn.Run(r.ctx, remote.Source{SHA256: hashOf(agentImage)}, request)
	require.NoError(t, err)
	requireConverged(t, status)
	assert.Equal(t, "second mirror", r.read(mirrorFile))

	_, err = r.conn.Run(r.ctx, remote.Source{SHA256: hashOf([]byte("never sent"))}, request)
	assert.ErrorIs(t, err, remote.ErrAgentFailed)
}
