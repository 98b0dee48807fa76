package agent_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/test/simhost"
)

func TestALogPastItsSizeIsRotatedUnderItsRunningService(t *testing.T) {
	t.Parallel()
	const log, older = `C:\var\log\kubelet\kubelet.log`, `C:\var\log\kubelet\kubelet.log.1`
	r := newRig(t)
	r.spec.Core.Logs = []hostspec.Log{{Path: log, MaxBytes: 4}, {Path: `C:\var\log\kubelet\absent.log`, MaxBytes: 4}}
	r.join()
	stopped := r.watch(simhost.ServiceStopped)

	for _, step := range []struct{ name, written, left, kept string }{
		{"at its size", "1234", "1234", ""},
		{"past its size", "12345", "", "12345"},
		{"far past its size", "0123456789abcdef", "", "89abcdef"},
	} {
		r.betweenPasses(func() { r.write(log, step.written) })
		requireConverged(t, r.plan())
		r.converge()
		assert.Equal(t, step.left, r.read(log), step.name)
		assert.Equal(t, step.kept, r.read(older), step.name)
	}
	assert.Empty(t, stopped())
}
