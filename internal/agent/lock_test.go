package agent_test

import (
	"context"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/winch-operator/winch/internal/agent"
	"github.com/winch-operator/winch/internal/hostspec"
)

// lockChecker fails the test when its process opens a file without the lock.
type lockChecker struct {
	agent.System
	t    *testing.T
	held bool
}

func (c *lockChecker) Lock(ctx context.Context) (func(), error) {
	unlock, err := c.System.Lock(ctx)
	c.held = err == nil
	return func() {
		c.held = false
		unlock()
	}, err
}

func (c *lockChecker) Open(path string) (io.ReadSeekCloser, error) {
	assert.True(c.t, c.held, "%s was opened without the lock", path)
	return c.System.Open(path)
}

// Windows deletes no open file, so one process that reads out of turn can fail another's removal.
func TestAgentThatWaitsAtAGateOpensNoFileWithoutTheLock(t *testing.T) {
	r := newRig(t, seeing(func(sys agent.System) agent.System { return &lockChecker{System: sys, t: t} }))
	r.upload(r.plan())
	waiting := r.run(hostspec.Request{Verb: hostspec.Apply, AwaitCertificate: true, Patience: 200 * time.Millisecond})
	assert.Equal(t, hostspec.CertificateGate, waiting.WaitingAt)
	r.join()
	r.remove()
}
