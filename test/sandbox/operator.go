package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/test/sandbox/process"
)

// Operator is one replica: the real binary, in a process of its own. Nothing restarts one that has exited.
type Operator struct {
	// The addresses stay the same across restarts.
	WebhookAddress, MetricsAddress, HealthAddress netip.AddrPort

	sandbox *Sandbox
	// name starts the names of the replica's files.
	name    string
	mu      sync.Mutex
	process atomic.Pointer[process.Process]
	ready   atomic.Bool
}

// Replicas gives all of them, running or not.
func (s *Sandbox) Replicas() []*Operator {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.replicas)
}

// AddReplica starts one more. The second logs to operator-2.log.
func (s *Sandbox) AddReplica(ctx context.Context) (*Operator, error) {
	replica, err := s.newReplica()
	if err != nil {
		return nil, err
	}
	return replica, replica.Start(ctx)
}

func (s *Sandbox) newReplica() (*Operator, error) {
	o := &Operator{sandbox: s, name: "operator"}
	if err := s.ports.Reserve(&o.WebhookAddress, &o.MetricsAddress, &o.HealthAddress); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.replicas = append(s.replicas, o); len(s.replicas) > 1 {
		o.name = fmt.Sprint("operator-", len(s.replicas))
	}
	// An earlier sandbox in this directory may have had a replica of that name.
	return o, os.RemoveAll(o.LogPath())
}

// Start returns once the webhooks answer through the API server. A replica that runs is left running.
func (o *Operator) Start(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.Running() {
		// It may have been sent a signal from outside a moment ago.
		if err := o.current().Await(ctx, o.probe); o.Running() {
			return err
		}
	}
	o.ready.Store(false)
	args, env, err := o.pod(ctx)
	if err != nil {
		return err
	}
	started, err := process.Start(o.sandbox.released("winch"), args, env, o.LogPath())
	if err != nil {
		return err
	}
	o.process.Store(started)
	if err := o.sandbox.writeFile(o.name+".pid", fmt.Appendln(nil, started.PID())); err != nil {
		return err
	}
	if err := started.Await(ctx, o.probe); err != nil {
		return err
	}
	return o.sandbox.reportReplicas(ctx)
}

// Stop sends SIGTERM and waits for the exit.
func (o *Operator) Stop() { o.end((*process.Process).Stop) }

// Kill sends SIGKILL and waits for the exit.
func (o *Operator) Kill() { o.end((*process.Process).Kill) }

// Running says whether the replica has a process.
func (o *Operator) Running() bool { return o.current() != nil && o.current().Running() }

// PID is that of the latest process.
func (o *Operator) PID() int { return o.current().PID() }

// LogPath is the file to which all of the replica's processes append.
func (o *Operator) LogPath() string { return o.sandbox.Path(o.name + ".log") }

func (o *Operator) current() *process.Process { return o.process.Load() }

func (o *Operator) end(signal func(*process.Process)) {
	if o.current() == nil {
		return
	}
	o.ready.Store(false)
	signal(o.current())
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	// The API server may be down as well.
	_ = o.sandbox.reportReplicas(ctx)
}

// probe puts a ready replica behind the Service, then has the API server ask about a key that is none.
func (o *Operator) probe(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+o.HealthAddress.String()+"/readyz", nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("/readyz says %s", response.Status)
	}
	o.ready.Store(true)

	// Once a test has deleted the configuration, there is no webhook to wait for.
	var configurations admissionv1.ValidatingWebhookConfigurationList
	if err := o.sandbox.Client.List(ctx, &configurations); err != nil || len(configurations.Items) == 0 {
		return err
	}
	err = o.sandbox.Client.Create(ctx, Key{PEM: []byte("not a key")}.Secret(), client.DryRunAll)
	if err == nil || !strings.Contains(err.Error(), "denied the request") {
		return errors.Join(errors.New("the webhooks do not answer"), err)
	}
	return nil
}
