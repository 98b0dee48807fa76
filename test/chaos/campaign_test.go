//go:build linux

// Package chaos strikes the real operator and its hosts with faults while they work, and judges them from outside.
//
// Each round changes the fleet (workload), sets the traps that the seed deals (schedule, traps, faults), and waits
// for all to settle (settle). The invariants are checked as things happen.
package chaos

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/simhost"
)

var (
	faultsFlag = flag.Int("faults", 20, "run rounds until this many faults have struck")
	seedFlag   = flag.Uint64("seed", 1, "picks the platform, the changes and the faults")
	dirFlag    = flag.String("dir", "", "directory in which to keep the sandbox's logs")
	binFlag    = flag.String("bin", "", "directory of the programs to try, in place of bin/")
)

var platforms = []configv1.PlatformType{
	configv1.GCPPlatformType, configv1.AWSPlatformType, configv1.VSpherePlatformType, configv1.AzurePlatformType,
}

// campaign is one run. Its context ends at the first violation, which is the cause.
type campaign struct {
	*sandbox.Sandbox
	t    *testing.T
	ctx  context.Context
	fail context.CancelCauseFunc
	// started says that Sandbox is set.
	started atomic.Bool

	proxy   *proxy
	traps   traps
	secrets secrets
	trail   trail
	// operators is held by whatever stops a replica or the API server, or needs the leader to stay.
	operators sync.Mutex
	// inputs is held while the key or the list is changed or missing.
	inputs sync.Mutex

	mu      sync.Mutex
	members map[*sandbox.Host]*member
	// keys are all that cloud-private-key has held. The last is the current one.
	keys  []sandbox.Key
	halts int
}

func TestInvariantsHoldUnderFaults(t *testing.T) {
	c := start(t, platforms[*seedFlag%uint64(len(platforms))])
	random, began := rand.New(rand.NewPCG(*seedFlag, 0)), time.Now()
	c.join()
	for number := 1; c.traps.total() < *faultsFlag && c.ctx.Err() == nil; number++ {
		c.play(deal(random, number))
		t.Logf("round %d ends at %s, after %d faults", number, time.Since(began).Round(time.Second), c.traps.total())
	}
	c.settle(lastQuiet(*faultsFlag))
	c.checkTrail()

	require.NoError(t, context.Cause(c.ctx), "to replay the schedule: make chaos ARGS='-seed=%d -faults=%d'", *seedFlag, *faultsFlag)
	struck := c.traps.counts()
	for _, name := range slices.Sorted(maps.Keys(struck)) {
		t.Logf("%5d  %s", struck[name], name)
	}
	t.Logf("seed %d on %s: %d faults, no violation, %d halted rollouts resumed", *seedFlag, c.Platform, c.traps.total(), c.halts)
}

func start(t *testing.T, platform configv1.PlatformType) *campaign {
	c := &campaign{t: t, members: map[*sandbox.Host]*member{}, trail: trail{read: map[string]int64{}}}
	c.ctx, c.fail = context.WithCancelCause(t.Context())
	c.proxy = newProxy(t, c.observeWrite)
	c.Sandbox = sandbox.New(t, sandbox.Options{
		Dir: *dirFlag, Bin: *binFlag, Platform: platform,
		BYOH: listedHosts + 1, PayloadMB: 2, RebootTime: 300 * time.Millisecond,
		OperatorArgs: []string{fmt.Sprint("--max-unavailable=", budget), "--verify-timeout=1m"},
		Route:        c.proxy.route,
		Host: func(config *simhost.Config) {
			address := config.Address.Addr().String()
			config.Knobs.ShutdownDelay = 100 * time.Millisecond
			config.Observe = func(event simhost.Event) { c.observeHost(address, event) }
		},
	})
	c.started.Store(true)
	t.Cleanup(c.traps.end)
	_, err := c.AddReplica(c.ctx)
	require.NoError(t, err)
	return c
}

func (c *campaign) play(r round) {
	c.prepare(r)
	c.traps.set(r.traps)
	c.change(r)
	c.settle(0)
	c.traps.end()
	c.settle(roundQuiet)
	c.checkTrail()
}

// violate ends the campaign.
func (c *campaign) violate(format string, args ...any) {
	c.fail(fmt.Errorf("%s violation: %s", time.Now().UTC().Format(clock), fmt.Sprintf(format, args...)))
}

// insist repeats a step that a fault may get in the way of. One that never succeeds ends the campaign.
func (c *campaign) insist(what string, step func(context.Context) error) bool {
	err := c.Await(c.ctx, what, step)
	if err != nil {
		c.fail(errors.Join(errors.New("the campaign cannot go on"), err))
	}
	return cmp.Or(err, c.ctx.Err()) == nil
}

// pause is how long a fault lasts, and never a wait for something to happen.
func (c *campaign) pause(length time.Duration) {
	select {
	case <-time.After(length):
	case <-c.ctx.Done():
	}
}
