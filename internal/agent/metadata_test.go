package agent_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/agent"
	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/test/simhost"
)

func joinedOnAWS(t *testing.T, configure ...options) *rig {
	r := newRig(t, append(configure, func(c *simhost.Config) { c.Cloud, c.CloudHostname = simhost.AWS, "ip.test" })...)
	r.spec.Core.NodeName = hostspec.FromAWSMetadata
	r.join()
	return r
}

func TestMetadataRouteIsBackAfterTheVSwitchARestartAndRemoval(t *testing.T) {
	r := joinedOnAWS(t)
	assert.True(t, r.HasMetadataRoute(), "with the switch made")
	r.Reboot()
	r.await(func() bool { return r.serving() && r.HasMetadataRoute() })
	r.remove()
	assert.True(t, r.HasMetadataRoute(), "with the switch gone")
}

// gatewayless is a host that, while down is set, has no default route to copy, as just after its vSwitch is made.
type gatewayless struct {
	agent.System
	down *atomic.Bool
}

func (g gatewayless) RestoreMetadataRoute(ctx context.Context) error {
	if g.down.Load() {
		return errors.New("the host has no default route")
	}
	return g.System.RestoreMetadataRoute(ctx)
}

func TestMetadataRouteThatCannotBeAddedYetIsAddedLater(t *testing.T) {
	var down atomic.Bool
	down.Store(true)
	r := joinedOnAWS(t, seeing(func(sys agent.System) agent.System { return gatewayless{sys, &down} }))
	require.False(t, r.HasMetadataRoute())
	down.Store(false)
	r.converge()
	assert.True(t, r.HasMetadataRoute())
}

func TestNodeNameIsFoundOnAHostThatHasLostItsMetadataRoute(t *testing.T) {
	r := newRig(t, func(c *simhost.Config) { c.Cloud, c.CloudHostname = simhost.AWS, "ip.test" })
	r.spec.Core.NodeName = hostspec.FromAWSMetadata
	require.NoError(t, r.makePodNetwork(r.administrator()))
	require.False(t, r.HasMetadataRoute())
	assert.Equal(t, "ip.test", r.plan().Identity.NodeName)
}
