// Package snapshot reads from the cluster all that hosts are rendered from.
package snapshot

import (
	"context"
	"errors"
	"fmt"
	"net/netip"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/internal/rules/images"
	"github.com/winch-operator/winch/internal/spec/tlsprofile"
)

// singleton is the name of each cluster-wide configuration object.
const singleton = "cluster"

// Settings are all of the cluster that a host's core is rendered from. They hold secrets, and are stored as JSON.
type Settings struct {
	Platform configv1.PlatformType `json:"platform"`
	// APIServer is the host:port of the internal API.
	APIServer   string       `json:"apiServer"`
	ServiceCIDR netip.Prefix `json:"serviceCIDR"`
	// VXLANPort is zero unless the cluster sets one.
	VXLANPort uint32 `json:"vxlanPort,omitempty"`
	Proxy     Proxy  `json:"proxy,omitzero"`
	Cloud     Cloud  `json:"cloud,omitzero"`
	// TLS is what the kubelet and the exporter accept.
	TLS tlsprofile.Profile `json:"tls,omitzero"`
}

// Snapshot is all that a host's spec takes from the cluster. It holds secrets: never log it.
// A field is empty while its input is missing or garbled, and hosts then keep what they have.
type Snapshot struct {
	// Settings are given whole or not at all.
	Settings *Settings
	// Platform and APIServer are those of the Settings, and are known even when another of their inputs is broken.
	Platform  configv1.PlatformType
	APIServer string
	// Bootstrap lets a kubelet ask for its first certificate. Its CA is the API server's.
	Bootstrap *Token
	// KubeletCA verifies the kubelet's clients.
	KubeletCA []byte
	Trust     Trust
	Images    *Images
	// Exporter and AzureNodeManager may rightly be absent: the cluster issues them once Winch has asked.
	Exporter         *KeyPair
	AzureNodeManager *Token
	// Problems has one cause for each broken input, always in the same order.
	Problems []reason.Cause
}

// CanJoin reports whether the live inputs without which a new host cannot become a node are sound.
func (s Snapshot) CanJoin() bool {
	return s.APIServer != "" && s.Bootstrap != nil && s.KubeletCA != nil && s.Images != nil
}

// Inputs are the kinds that a snapshot is read from.
func Inputs() []client.Object {
	return append(images.Kinds(),
		&configv1.Infrastructure{}, &configv1.Network{}, &operatorv1.Network{}, &configv1.Proxy{}, &configv1.APIServer{},
		&mcfgv1.MachineConfigPool{}, &mcfgv1.MachineConfig{}, &mcfgv1.ControllerConfig{},
		&corev1.Secret{}, &corev1.ConfigMap{},
	)
}

// Read takes a snapshot. It fails only when the reader does: a broken input is among the snapshot's problems.
func Read(ctx context.Context, reader client.Reader, namespace string) (Snapshot, error) {
	r := &reading{reader: reader, namespace: namespace}
	if err := r.take(ctx, r.infrastructure, r.serviceNetwork, r.hybridOverlay, r.clusterProxy, r.tlsProfile, r.cloud); err != nil {
		return Snapshot{}, err
	}
	if len(r.Problems) == 0 {
		r.settings.Platform, r.settings.APIServer, r.settings.Proxy = r.Platform, r.APIServer, *r.proxy
		r.Settings = &r.settings
	}
	err := r.take(ctx, r.bootstrapToken, r.controllerConfig, r.proxyTrust, r.images, r.exporterKeyPair, r.azureToken)
	if err != nil {
		return Snapshot{}, err
	}
	return r.Snapshot, nil
}

// reading is a snapshot in the making.
type reading struct {
	Snapshot
	reader    client.Reader
	namespace string
	settings  Settings
	// proxy is nil while it is unknown.
	proxy *Proxy
	// ownCA says that the administrator has added authorities to the cluster's trusted bundle.
	ownCA bool
}

// take runs steps in order, and a step may use what those before it have read.
func (r *reading) take(ctx context.Context, steps ...func(context.Context) error) error {
	for _, step := range steps {
		err := step(ctx)
		if broken, ok := errors.AsType[problem](err); ok {
			r.Problems = append(r.Problems, reason.Cause(broken))
		} else if err != nil {
			return err
		}
	}
	return nil
}

// get reads an object, and gives absent if it does not exist. That is nil for an object that need not.
func (r *reading) get(ctx context.Context, namespace, name string, object client.Object, absent error) error {
	err := r.reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, object)
	if apierrors.IsNotFound(err) {
		return absent
	}
	if err != nil {
		return fmt.Errorf("reading %T %s: %w", object, name, err)
	}
	return nil
}

// getSingleton reads one of the configuration objects that every cluster has, and that nothing makes again.
func (r *reading) getSingleton(ctx context.Context, kind string, object client.Object) error {
	return r.get(ctx, "", singleton, object, missingSingleton(kind))
}

func missingSingleton(kind string) error {
	return notReady("%s %q is missing; every cluster has one, so restore it from a backup", kind, singleton)
}
