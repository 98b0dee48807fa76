// Package leader gives the lock by which one replica leads.
package leader

import (
	"context"
	"crypto/rand"
	"os"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/winch-operator/winch/internal/names"
)

// A rival tries up to 2.2 retry periods apart, so a killed leader is replaced within 17 s.
const (
	LeaseDuration = 12 * time.Second
	RenewDeadline = 10 * time.Second
	RetryPeriod   = time.Second
)

// NewLock gives a lock on the Lease that calls deposed as soon as it sees that the lead has passed to another.
// Left to client-go, a leader that was frozen would work on beside its successor for a whole RenewDeadline.
func NewLock(config *rest.Config, namespace string, deposed func()) (resourcelock.Interface, error) {
	pod, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	identity := resourcelock.ResourceLockConfig{Identity: pod + "_" + rand.Text()}
	lease, err := resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, namespace, names.Operator, identity, config, RenewDeadline)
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
