// Package relay passes a host's logs on to the plugin, which asks through the API server's proxy for the webhooks'
// Service. Every replica serves it, from its cache and on an SSH connection of its own, so a read needs no leader and
// shares nothing with the host's lifecycle. It stores nothing of what it passes on.
package relay

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	configv1 "github.com/openshift/api/config/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/ssh/remote"
)

// Options are what the relay needs of the rest of the operator.
type Options struct {
	Namespace string
	AgentPath string
	// Route says where a host is, and with which host key.
	Route func(client.Object, configv1.PlatformType) (remote.Target, error)
}

type relay struct {
	Options
	client client.Client
	log    logr.Logger
	agent  func() (remote.Source, error)
	places places
	// stopping ends when the operator does. The server would otherwise wait for logs that are being followed.
	stopping context.Context
	stop     context.CancelFunc
}

// Setup serves the relay beside the webhooks.
func Setup(mgr ctrl.Manager, options Options) error {
	r := newRelay(mgr.GetClient(), mgr.GetLogger().WithName("relay"), options)
	mgr.GetWebhookServer().Register(names.LogsPath, r)
	return mgr.Add(r)
}

func newRelay(api client.Client, log logr.Logger, options Options) *relay {
	r := &relay{Options: options, client: api, log: log}
	r.agent = sync.OnceValues(func() (remote.Source, error) { return remote.FileSource(options.AgentPath) })
	r.stopping, r.stop = context.WithCancel(context.Background())
	return r
}

// Start implements manager.Runnable.
func (r *relay) Start(ctx context.Context) error {
	<-ctx.Done()
	r.stop()
	return nil
}

// NeedLeaderElection implements manager.LeaderElectionRunnable.
func (*relay) NeedLeaderElection() bool { return false }

// ServeHTTP tells a caller with no ticket nothing, not even whether the host exists.
func (r *relay) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	ticket, err := r.checkTicket(request)
	if errors.Is(err, errNoTicket) {
		http.Error(w, err.Error(), http.StatusForbidden)
		return
	}
	if err != nil {
		r.log.Error(err, "Cannot review a ticket")
		http.Error(w, "the operator cannot have the ticket reviewed", http.StatusServiceUnavailable)
		return
	}
	ctx, cancel := context.WithCancelCause(request.Context())
	defer cancel(nil)
	defer context.AfterFunc(r.stopping, func() { cancel(errors.New("the operator's replica is stopping: run the command again")) })()
	defer time.AfterFunc(hostspec.MaxReadTime, func() { cancel(errors.New("a read ends after an hour: run the command again")) }).Stop()

	out := newAnswer(ctx, cancel, w)
	key, query, err := parsePath(request.URL.Path)
	if err == nil {
		r.log.Info("Reading from a host", "host", key.String(), "query", strings.Join(query.Words(), " "), "ticket", ticket)
		err = r.read(ctx, cancel, key, query, out)
	}
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	out.finish(err)
}

func parsePath(path string) (record.Key, hostspec.Query, error) {
	kind, rest, _ := strings.Cut(strings.TrimPrefix(path, names.LogsPath), "/")
	name, words, _ := strings.Cut(rest, "/")
	query, err := hostspec.ParseQuery(strings.Split(words, "/"))
	if err != nil {
		err = fmt.Errorf("%w: use the plugin of the operator's version", err)
	}
	return record.Key{Listed: kind == "configmap", Name: name}, query, err
}
