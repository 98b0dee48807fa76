package agent_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/test/simhost"
)

// setUp gives the core a step for each script, named a, b and so on.
func (r *rig) setUp(revision string, scripts ...string) {
	r.spec.Core.Revision, r.spec.Core.Setup = revision, nil
	for i, script := range scripts {
		r.spec.Core.Setup = append(r.spec.Core.Setup, hostspec.SetupStep{
			Name: string(rune('a' + i)), SHA256: hashOf([]byte(script)), Timeout: patience, Script: []byte(script),
		})
	}
}

func (r *rig) restart(status hostspec.Status) {
	r.t.Helper()
	require.True(r.t, status.RebootNeeded, "%+v, problem %+v", status, status.Problem)
	r.powerCycle()
}

func TestSetupRunsInOrderAfterTheRenameAndBeforeAnyService(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.spec.Core.ComputerName, r.spec.Core.NodeName = "win-7", hostspec.FromFQDN
	scripts := []string{"Add-Computer -DomainName corp.test\r\nexit 3010", "# für hunter2"}
	r.setUp("one", scripts...)
	r.approve(true)
	r.upload(r.plan())

	status := r.applyDrained()
	assert.Empty(t, r.Show().ScriptsRun)
	r.restart(status)
	status = r.applyDrained()
	assert.Equal(t, scripts[:1], r.Show().ScriptsRun)
	r.restart(status)
	status = r.applyDrained()
	requireConverged(t, status)

	assert.Equal(t, scripts, r.Show().ScriptsRun)
	assert.Equal(t, "win-7.corp.test", status.Identity.NodeName)
	events := r.Journal(simhost.ScriptRan, simhost.ServiceStarted)
	first := slices.IndexFunc(events, func(e simhost.Event) bool { return slices.Contains(nodeServices, e.Subject) })
	assert.False(t, slices.ContainsFunc(events[first:], func(e simhost.Event) bool { return e.Kind == simhost.ScriptRan }))
	for _, path := range r.Show().Files {
		assert.NotContains(t, r.read(path), "hunter2", path)
		assert.NotContains(t, r.read(path), `"script"`, path)
	}
}

func TestAChangedStepWaitsForADrainAndTheNodeKeepsItsName(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.spec.Core.NodeName = hostspec.FromFQDN
	r.setUp("one", "# first", "# second")
	r.join()

	const changed = "Add-Computer corp.test; Rename-Computer other; exit 3010"
	r.setUp("two", "# first", changed)
	status := r.apply()
	assert.Equal(t, []hostspec.Change{hostspec.RunSetup.Of("b")}, status.Disruptive)
	assert.Len(t, r.Show().ScriptsRun, 2)

	r.restart(r.applyDrained())
	status = r.applyDrained()
	requireConverged(t, status)
	assert.Equal(t, []string{"# first", "# second", changed}, r.Show().ScriptsRun)
	assert.Equal(t, "worker-1", status.Identity.NodeName)

	r.setUp("three", "# first")
	requireConverged(t, r.apply())
	assert.Len(t, r.Show().ScriptsRun, 3)
}

func TestAFailedStepIsTheProblemAndTheWayBackRunsNone(t *testing.T) {
	t.Parallel()
	for script, words := range map[string]string{"exit 5 # hunter2": "step a ended with exit code 5", "Start-Sleep 600 # hunter2": "step a did not end within 100ms"} {
		r := newRig(t)
		r.setUp("good", "# good")
		r.join()
		r.setUp("bad", script, "# never")
		r.spec.Core.Setup[0].Timeout = 100 * time.Millisecond
		for _, status := range []hostspec.Status{r.applyDrained(), r.applyDrained()} {
			requireProblem(t, status, hostspec.SetupFailed, words)
			assert.NotContains(t, fmt.Sprint(status.Problem), "hunter2")
		}
		status := r.run(hostspec.Request{Verb: hostspec.Apply, GoBack: true, Drained: true, Patience: patience})
		requireConverged(t, status)
		assert.Equal(t, "good", status.Revision)
		assert.Equal(t, []string{"# good", script}, r.Show().ScriptsRun)
	}
}

func TestAStepThatIsCutShortRunsAgainButNotForEver(t *testing.T) {
	t.Parallel()
	r := joinedOn(t, "good")
	r.setUp("bad", "Restart-Computer -Force")
	r.run(hostspec.Request{Verb: hostspec.Apply, Drained: true})
	r.await(func() bool {
		return strings.Contains(r.read(`C:\k\winch\state.json`), "cut short")
	})
	requireProblem(t, r.plan(), hostspec.SetupFailed, "exit with 3010")
	assert.Len(t, r.Show().ScriptsRun, 3)
}
