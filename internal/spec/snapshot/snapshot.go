// Package snapshot reads from the cluster all that hosts are rendered from.
package snapshot

import (
	"context"
	"fmt"
	"net/netip"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// singleton is the name of each cluster-wide configuration object.
const singleton = "cluster"

// Snapshot is all that a host's spec takes from the cluster. It holds secrets: never log it.
type Snapshot struct {
	Platform configv1.PlatformType
	// APIServer is the host:port of the internal API.
	APIServer   string
	ServiceCIDR netip.Prefix
	// VXLANPort is zero unless the cluster sets one.
	VXLANPort uint32
	Proxy     Proxy
	Cloud     Cloud
	// Bootstrap lets a kubelet ask for its first certificate. Its CA is the API server's.
	Bootstrap Token
	// KubeletCA verifies the kubelet's clients.
	KubeletCA []byte
	Trust     Trust
	Mirrors   []MirrorRule
	// Logins are the pull secret's credentials, in base64, by registry or repository.
	Logins map[string]string
	// Exporter and AzureNodeManager are nil while the cluster has not issued them.
	Exporter         *KeyPair
	AzureNodeManager *Token
}

// Inputs are the kinds that a snapshot is read from.
func Inputs() []client.Object {
	return []client.Object{
		&configv1.Infrastructure{}, &configv1.Network{}, &operatorv1.Network{}, &configv1.Proxy{},
		&configv1.ImageDigestMirrorSet{}, &configv1.ImageTagMirrorSet{},
		&mcfgv1.MachineConfigPool{}, &mcfgv1.MachineConfig{}, &mcfgv1.ControllerConfig{},
		&corev1.Secret{}, &corev1.ConfigMap{},
	}
}

// Read takes a snapshot. When the cluster cannot take Windows nodes, the error is a *Problem.
func Read(ctx context.Context, reader client.Reader, namespace string) (Snapshot, error) {
	from := source{reader: reader, namespace: namespace}
	var snapshot Snapshot
	// A step may use what those before it have read.
	for _, step := range []func(context.Context, *Snapshot) error{
		from.infrastructure, from.serviceNetwork, from.hybridOverlay, from.proxy, from.cloud,
		from.bootstrapToken, from.controllerConfig, from.proxyTrust, from.mirrors, from.logins,
		from.exporterKeyPair, from.azureToken,
	} {
		if err := step(ctx, &snapshot); err != nil {
			return Snapshot{}, err
		}
	}
	return snapshot, nil
}

// source is where a snapshot is read from.
type source struct {
	reader    client.Reader
	namespace string
}

// get leaves object empty when it does not exist, so that absent and unfilled are one case.
func (s source) get(ctx context.Context, namespace, name string, object client.Object) error {
	err := s.reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, object)
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("reading %T %s: %w", object, name, err)
	}
	return nil
}
