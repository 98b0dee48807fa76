package lifecycle

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/host/ledger"
	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/kube/drain"
	"github.com/winch-operator/winch/internal/kube/probe"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/internal/spec/render"
	"github.com/winch-operator/winch/reconcile/lifecycle/session"
	"github.com/winch-operator/winch/reconcile/target"
)

// Parts are all that a pass reaches beyond itself. The model test puts its own in their place, and so runs the real
// pass with no I/O.
type Parts struct {
	Ledger       *ledger.Ledger
	Targets      Targets
	Certificates Certificates

	Client client.Client
	// Live bypasses the cache, which holds no pods but those that pull images.
	Live    client.Client
	Records Records
	Pods    Pods
	Events  events.EventRecorder

	Dial  session.Dialer
	Clock clock.Clock
	// Background runs an operation on a host, and asks for a pass once it has ended.
	Background func(host record.Key, operation func())
	// CheckInterval is how often a Ready host is compared with its spec.
	CheckInterval time.Duration
}

// Targets gives what a pool's hosts should be.
type Targets interface {
	For(pool string) *target.Target
}

// Certificates says which hosts wait in vain for a serving certificate.
type Certificates interface {
	Pending(record.Key) reason.Cause
	OnChange(func(record.Key))
}

// Records keeps each host's record on its object.
type Records interface {
	Decode(client.Object) record.Record
	// Encode changes the object only in memory, and Write stores it.
	Encode(record.Record, client.Object) error
	Write(ctx context.Context, read, edited client.Object) (version string, err error)
}

// Pods is the work that waits on a node's pods.
type Pods interface {
	NewDrain(node string) Drain
	Probe(context.Context, *corev1.Node) error
}

// Drain empties one node. Down says that its kubelet will end no pod.
type Drain interface {
	Run(ctx context.Context, down bool) error
	Check(ctx context.Context, down bool) error
}

type annotatedRecords struct{ record.Store }

func (annotatedRecords) Decode(object client.Object) record.Record { return record.Read(object) }

func (annotatedRecords) Encode(r record.Record, object client.Object) error { return r.Write(object) }

type livePods struct {
	live      client.WithWatch
	namespace string
}

func (p livePods) NewDrain(node string) Drain { return drain.New(p.live, node) }

func (p livePods) Probe(ctx context.Context, node *corev1.Node) error {
	return probe.Prober{Client: p.live, Namespace: p.namespace, Image: render.PauseImage}.Run(ctx, node)
}
