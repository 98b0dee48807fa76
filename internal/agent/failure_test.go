package agent_test

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/test/simhost"
)

// failing gives a program another life for as long as broken says so.
func failing(name string, broken func(*simhost.Process) bool, life simhost.Program) options {
	return func(c *simhost.Config) {
		sound := c.Programs[name]
		c.Programs[name] = func(p *simhost.Process) error {
			if broken(p) {
				return errors.Join(life(p), errors.New("exit status 1"))
			}
			return sound(p)
		}
	}
}

func isVariant(name string) func(*simhost.Process) bool {
	return func(p *simhost.Process) bool { return p.Image.Variant == name }
}

func TestKubeletThatDiesAMomentAfterItsStartHasFailedInItsOwnWords(t *testing.T) {
	t.Parallel()
	const log = "I0102 10:00:00.000000 1 server.go:1] starting\r\n" +
		`E0102 10:00:00.100000 1 run.go:72] "command failed" err="proxy http://bob:p%40ss@proxy.test refused p@ss, Bearer abcdefgh1234"` +
		"\r\nUsage: kubelet [flags]\r\n"
	r := joinedOn(t, "good", failing("kubelet.exe", isVariant("bad"), func(p *simhost.Process) error {
		p.Started()
		time.Sleep(200 * time.Millisecond)
		return p.AppendFile(kubeletLog, []byte(log))
	}))
	r.write(kubeletLog, strings.Repeat("an old line\n", 1<<16))
	r.spec.Core.Services[1].Environment = []string{"HTTPS_PROXY=http://bob:p%40ss@proxy.test"}
	r.release("bad", false)
	for _, status := range []hostspec.Status{r.applyDrained(), r.plan()} {
		requireProblem(t, status, hostspec.ServiceFailed, "kubelet keeps stopping: "+kubeletLog+" says: E0102")
		assert.Contains(t, status.Problem.Message, `err="proxy http://[redacted]@proxy.test refused [redacted], Bearer [redacted]"`)
	}
	assert.Nil(t, r.run(hostspec.Request{Verb: hostspec.Plan, GoBack: true}).Problem)
	requireConverged(t, r.run(hostspec.Request{Verb: hostspec.Apply, GoBack: true, Drained: true, Patience: patience}))
}

func TestServiceThatDoesNotStartIsQuotedBrieflyAndNeverFromAnEarlierRun(t *testing.T) {
	r := joinedOn(t, "good", failing("kubelet.exe", isVariant("wordy"), func(p *simhost.Process) error {
		return p.AppendFile(kubeletLog, []byte("unknown flag "+strings.Repeat("x", 5000)))
	}))
	r.release("wordy", false)
	status := r.applyDrained()
	requireProblem(t, status, hostspec.ServiceFailed, "says: unknown flag")
	assert.Less(t, len(status.Problem.Message), 800)

	r.release("silent", true)
	requireProblem(t, r.applyDrained(), hostspec.ServiceFailed, "read its log")
}

func TestOverlayThatExitsWhileItsNodeIsMissingHasNotFailed(t *testing.T) {
	t.Parallel()
	var starts atomic.Int32
	r := joined(t, failing("overlay.exe", func(*simhost.Process) bool { return starts.Add(1) <= 6 }, func(p *simhost.Process) error {
		if starts.Load() > 1 {
			p.Started()
		}
		return p.AppendFile(overlayLog, []byte(`F0102 10:00:00.000000 1 main.go:1] nodes "worker-1" not found`+"\n"))
	}))
	assert.Empty(t, r.repairs())
}
