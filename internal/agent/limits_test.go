package agent_test

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/winch-operator/winch/internal/agent"
	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/test/limit"
	"github.com/winch-operator/winch/test/simhost"
)

func TestAHostIsTakenJustWithinEachLimitAndNotPastIt(t *testing.T) {
	clock := func(offset time.Duration) func(*rig) {
		return func(r *rig) { r.Tune(func(k *simhost.Knobs) { k.ClockOffset = offset }) }
	}
	path := func(length int) func(*rig) {
		return func(r *rig) { r.spec.Live.Files[0].Path = `C:\k\` + strings.Repeat("x", length-len(`C:\k\`)) }
	}
	for words, c := range map[string]struct {
		within, past func(*rig)
		kind         hostspec.ProblemKind
	}{
		"259 characters": {path(259), path(260), hostspec.ApplyFailed},
		// The request is stamped before the host reads its clock, so a delay adds to the offset.
		"clock":      {clock(-5 * time.Minute), clock(5*time.Minute + time.Second), hostspec.ClockSkew},
		"free space": {func(r *rig) { r.SetFreeBytes(1<<30 + 1<<20) }, func(r *rig) { r.SetFreeBytes(1 << 30) }, hostspec.DiskFull},
	} {
		t.Run(words, func(t *testing.T) {
			within, past := newRig(t), newRig(t)
			c.within(within)
			c.past(past)
			limit.Within(t, 32, func() {
				assert.Nil(t, within.plan().Problem)
				requireProblem(t, past.plan(), c.kind, words)
			})
		})
	}
}

func TestMoreChangesThanAReplyCanListAreStillMade(t *testing.T) {
	r := joined(t)
	for i := range 200 {
		r.spec.Live.Files = append(r.spec.Live.Files, hostspec.File{Path: fmt.Sprintf(`C:\k\many\%d.txt`, i), Content: bytes.Repeat([]byte("a"), 16<<10)})
	}
	limit.Within(t, 256, func() {
		listed := r.plan().Live
		assert.NotEmpty(t, listed)
		assert.LessOrEqual(t, len(listed), 128)
		requireConverged(t, r.apply())
	})
	assert.True(t, r.has(`C:\k\many\199.txt`))
}

func TestTheAgentReadsNoRequestPast32MiB(t *testing.T) {
	r := newRig(t)
	body := []byte(`{"verb":"plan"}` + strings.Repeat(" ", 32<<20))[:32<<20+1]
	executable := r.inbox("agent-" + hashOf(r.agent) + ".exe")
	r.write(executable, string(r.agent))
	r.write(r.inbox("request.json"), string(body))
	p := r.Spawn(executable)
	defer p.Kill()
	limit.Within(t, 128, func() {
		assert.ErrorContains(t, agent.Main(p.Context(), p, []string{"run", hashOf(body)}, io.Discard), "the limit is 33554432 bytes")
	})
}
