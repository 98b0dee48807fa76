package snapshot

import (
	"context"
	"encoding/asn1"
	"encoding/pem"
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/winch-operator/winch/internal/names"
)

const (
	controllerConfig   = "machine-config-controller"
	trustedCAField     = "ca-bundle.crt"
	checkMachineConfig = "check `oc get clusteroperator machine-config`"
)

// Trust is what hosts trust besides Windows' own roots.
type Trust struct {
	// Roots are DER certificates, each once.
	Roots [][]byte
	// Incomplete says that the cluster has yet to inject its bundle: a root that is missing here may still be wanted.
	Incomplete bool
}

func (s source) controllerConfig(ctx context.Context, snapshot *Snapshot) error {
	var config mcfgv1.ControllerConfig
	if err := s.get(ctx, "", controllerConfig, &config); err != nil {
		return err
	}
	// Despite its name, this is the authority behind the API server's client certificate.
	snapshot.KubeletCA = config.Spec.KubeAPIServerServingCAData
	if len(snapshot.KubeletCA) == 0 {
		return notReady("ControllerConfig %q has no spec.kubeAPIServerServingCAData; %s", controllerConfig, checkMachineConfig)
	}
	for _, bundle := range slices.Concat(config.Spec.ImageRegistryBundleUserData, config.Spec.ImageRegistryBundleData) {
		snapshot.Trust.add(bundle.Data)
	}
	snapshot.Trust.add(config.Spec.AdditionalTrustBundle)
	return nil
}

// proxyTrust takes the injected bundle only when it can hold more than the public roots, which Windows has.
func (s source) proxyTrust(ctx context.Context, snapshot *Snapshot) error {
	if !snapshot.Proxy.On() && !snapshot.Proxy.OwnCA {
		return nil
	}
	var injected corev1.ConfigMap
	if err := s.get(ctx, s.namespace, names.TrustedCAConfigMap, &injected); err != nil {
		return err
	}
	bundle, found := injected.Data[trustedCAField]
	snapshot.Trust.add([]byte(bundle))
	snapshot.Trust.Incomplete = !found
	return nil
}

// add passes over whatever in a PEM bundle is not a certificate, as Linux nodes do.
func (t *Trust) add(bundle []byte) {
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		known := slices.ContainsFunc(t.Roots, func(root []byte) bool { return slices.Equal(root, block.Bytes) })
		if !known && block.Type == "CERTIFICATE" && isCertificate(block.Bytes) {
			t.Roots = append(t.Roots, block.Bytes)
		}
	}
}

// isCertificate checks only the outline: crypto/x509 refuses old roots that Windows accepts.
func isCertificate(der []byte) bool {
	var outline struct {
		Body, Algorithm asn1.RawValue
		Signature       asn1.BitString
	}
	rest, err := asn1.Unmarshal(der, &outline)
	return err == nil && len(rest) == 0
}
