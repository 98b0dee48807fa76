package certs

import (
	"context"
	"crypto/tls"
	"errors"
	"reflect"
	"sync/atomic"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/winch-operator/winch/internal/kube/controllers"
	"github.com/winch-operator/winch/internal/spec/tlsprofile"
)

// ClusterProfile holds listeners to the cluster's TLS profile. A change applies from the next handshake.
type ClusterProfile struct {
	current atomic.Pointer[tlsprofile.Profile]
}

// Govern puts a listener's configuration under the profile. The listener accepts nobody until that has been read.
func (c *ClusterProfile) Govern(config *tls.Config) {
	config.GetConfigForClient = func(*tls.ClientHelloInfo) (*tls.Config, error) {
		profile := c.current.Load()
		if profile == nil {
			return nil, errors.New("the cluster's TLS profile has not been read yet")
		}
		governed := config.Clone()
		governed.MinVersion, governed.CipherSuites, governed.CurvePreferences = profile.MinVersion, profile.Suites, profile.Groups
		return governed, nil
	}
}

// Setup follows the profile, on every replica.
func (c *ClusterProfile) Setup(mgr ctrl.Manager) error {
	return controllers.OnEveryReplica(mgr, "tls-profile", &configv1.APIServer{}).
		Complete(controllers.Quiet(func(ctx context.Context) (time.Duration, error) { return 0, c.read(ctx, mgr.GetClient()) }))
}

// read keeps the last profile while the cluster's object is missing.
func (c *ClusterProfile) read(ctx context.Context, reader client.Reader) error {
	var cluster configv1.APIServer
	err := reader.Get(ctx, client.ObjectKey{Name: "cluster"}, &cluster)
	if err != nil && c.current.Load() != nil || client.IgnoreNotFound(err) != nil {
		return client.IgnoreNotFound(err)
	}
	profile, unused := tlsprofile.Of(&cluster)
	if last := c.current.Swap(&profile); !reflect.DeepEqual(last, &profile) {
		log.FromContext(ctx).Info("Following the cluster's TLS profile",
			"minVersion", profile.VersionName(), "ciphers", profile.SuiteNames(), "unsupportedCiphers", unused)
	}
	return nil
}
