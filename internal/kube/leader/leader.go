// Package leader gives the lock by which one replica leads.
package leader

import (
	"context"
	"crypto/rand"
	"flag"
	"os"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/winch-operator/winch/internal/names"
)

// Timing says how the lead is held.
type Timing struct {
	LeaseDuration, RenewDeadline, RetryPeriod time.Duration
}

// Bind offers the timing as flags. The defaults are OpenShift's for every operator: the leader outlasts a minute
// without the API server, as an upgrade of the control plane can bring.
func (t *Timing) Bind(flags *flag.FlagSet) {
	flags.DurationVar(&t.LeaseDuration, "leader-elect-lease-duration", 137*time.Second, "how long after the leader's last renewal another replica may take over")
	flags.DurationVar(&t.RenewDeadline, "leader-elect-renew-deadline", 107*time.Second, "how long the leader tries to renew its lease before it exits")
	flags.DurationVar(&t.RetryPeriod, "leader-elect-retry-period", 26*time.Second, "how often a replica tries to take or renew the lease")
}

// NewLock gives a lock on the Lease that calls deposed as soon as it sees that the lead has passed to another.
// Left to client-go, a leader that was frozen would work on beside its successor for a whole RenewDeadline.
func NewLock(config *rest.Config, namespace string, timing Timing, deposed func()) (resourcelock.Interface, error) {
	pod, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	identity := resourcelock.ResourceLockConfig{Identity: pod + "_" + rand.Text()}
	lease, err := resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, namespace, names.Operator, identity, config, timing.RenewDeadline)
	return &lock{Interface: lease, deposed: deposed}, err
}

// lock is used by one goroutine.
type lock struct {
	resourcelock.Interface
	deposed func()
	led     bool
}

func (l *lock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.Interface.Get(ctx)
	if err == nil && l.led && record.HolderIdentity != l.Identity() {
		l.deposed()
	}
	return record, raw, err
}

func (l *lock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.wrote(record, l.Interface.Create(ctx, record))
}

func (l *lock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.wrote(record, l.Interface.Update(ctx, record))
}

func (l *lock) wrote(record resourcelock.LeaderElectionRecord, err error) error {
	if err == nil {
		l.led = record.HolderIdentity == l.Identity()
	}
	return err
}
