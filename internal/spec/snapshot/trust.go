package snapshot

import (
	"bytes"
	"context"
	"encoding/asn1"
	"encoding/pem"
	"fmt"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/winch-operator/winch/internal/names"
)

const (
	controllerConfig   = "machine-config-controller"
	trustedCAField     = "ca-bundle.crt"
	injectLabel        = "config.openshift.io/inject-trusted-cabundle"
	checkMachineConfig = "check `oc get clusteroperator machine-config`"
)

// Trust is what hosts trust besides Windows' own roots.
type Trust struct {
	// Roots are DER certificates, each once.
	Roots [][]byte
	// Incomplete says that a bundle cannot be read: a root that is missing here may still be wanted.
	Incomplete bool
}

func (r *reading) controllerConfig(ctx context.Context) error {
	var config mcfgv1.ControllerConfig
	if err := r.get(ctx, "", controllerConfig, &config, notReady("ControllerConfig %q is missing; %s", controllerConfig, checkMachineConfig)); err != nil {
		r.Trust.Incomplete = true
		return err
	}
	var garbled []string
	// Despite its name, this is the authority behind the API server's client certificate.
	if authority := config.Spec.KubeAPIServerServingCAData; isAuthority(authority) {
		r.KubeletCA = authority
	} else {
		garbled = append(garbled, "spec.kubeAPIServerServingCAData")
		// Without this field, which is always there, the others may have been lost too.
		r.Trust.Incomplete = len(authority) == 0
	}
	trust := func(field string, bundle []byte) {
		if len(bytes.TrimSpace(bundle)) > 0 && !r.Trust.add(bundle) {
			garbled, r.Trust.Incomplete = append(garbled, field), true
		}
	}
	for _, bundle := range slices.Concat(config.Spec.ImageRegistryBundleUserData, config.Spec.ImageRegistryBundleData) {
		trust(fmt.Sprintf("the CA of the registry %q, which comes from additionalTrustedCA of Image %q", bundle.File, singleton), bundle.Data)
	}
	trust("spec.additionalTrustBundle", config.Spec.AdditionalTrustBundle)
	if len(garbled) > 0 {
		return notReady("ControllerConfig %q has no readable certificate in %s; %s", controllerConfig, strings.Join(garbled, ", nor in "), checkMachineConfig)
	}
	return nil
}

// proxyTrust takes the injected bundle only when it can hold more than the public roots, which Windows has.
func (r *reading) proxyTrust(ctx context.Context) error {
	if r.proxy == nil {
		r.Trust.Incomplete = true
		return nil
	}
	if !r.proxy.On() && !r.ownCA {
		return nil
	}
	var injected corev1.ConfigMap
	if err := r.get(ctx, r.namespace, names.TrustedCAConfigMap, &injected, nil); err != nil || r.Trust.add([]byte(injected.Data[trustedCAField])) {
		return err
	}
	r.Trust.Incomplete = true
	if injected.Labels[injectLabel] != "true" {
		return notReady("ConfigMap %s/%s is missing, or lacks the label %s; run `oc create configmap -n %[1]s %[2]s` if it is missing, "+
			"and `oc label --overwrite configmap -n %[1]s %[2]s %[3]s=true`", r.namespace, names.TrustedCAConfigMap, injectLabel)
	}
	return notReady("the cluster has put no certificate in ConfigMap %s/%s yet; if that lasts, check `oc get clusteroperator network`",
		r.namespace, names.TrustedCAConfigMap)
}

// add passes over whatever in a PEM bundle is not a certificate, as Linux nodes do, and reports whether there was one.
func (t *Trust) add(bundle []byte) (found bool) {
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "CERTIFICATE" || !isCertificate(block.Bytes) {
			continue
		}
		found = true
		if !slices.ContainsFunc(t.Roots, func(root []byte) bool { return slices.Equal(root, block.Bytes) }) {
			t.Roots = append(t.Roots, block.Bytes)
		}
	}
	return found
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
