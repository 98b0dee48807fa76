package snapshot

import (
	"context"
	"crypto/tls"
	"errors"
	"regexp"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	corev1 "k8s.io/api/core/v1"
	certutil "k8s.io/client-go/util/cert"

	"github.com/winch-operator/winch/internal/names"
)

// bearerToken is what an Authorization header can carry (RFC 6750).
var bearerToken = regexp.MustCompile(`^[A-Za-z0-9._~+/-]+=*$`)

// Token is a ServiceAccount's token, with the authority that verifies the API server.
type Token struct {
	Bearer string
	CA     []byte
}

// KeyPair is a certificate and its private key, in PEM.
type KeyPair struct {
	Certificate, Key []byte
}

// isAuthority goes by the parser with which the kubelet and client-go load a CA file.
func isAuthority(bundle []byte) bool {
	_, err := certutil.ParseCertsPEM(bundle)
	return err == nil
}

func tokenOf(secret *corev1.Secret) (*Token, error) {
	token := Token{
		Bearer: strings.TrimSpace(string(secret.Data[corev1.ServiceAccountTokenKey])),
		CA:     secret.Data[corev1.ServiceAccountRootCAKey],
	}
	if !bearerToken.MatchString(token.Bearer) {
		return nil, errors.New("its token is empty or garbled")
	}
	if !isAuthority(token.CA) {
		return nil, errors.New("its ca.crt is not a list of certificates")
	}
	return &token, nil
}

func (r *reading) bootstrapToken(ctx context.Context) (err error) {
	const name = names.MachineConfigNamespace + "/" + names.BootstrapSecret
	var secret corev1.Secret
	if err := r.get(ctx, names.MachineConfigNamespace, names.BootstrapSecret, &secret, notReady("Secret %s is missing; %s", name, checkMachineConfig)); err != nil {
		return err
	}
	if r.Bootstrap, err = tokenOf(&secret); err != nil {
		return notReady("Secret %s is unusable: %v; %s", name, err, checkMachineConfig)
	}
	return nil
}

// azureToken waits in silence for a Secret that is absent or empty, which it is for a moment whenever Winch makes it.
func (r *reading) azureToken(ctx context.Context) (err error) {
	if r.Platform != configv1.AzurePlatformType {
		return nil
	}
	var secret corev1.Secret
	if err := r.get(ctx, r.namespace, names.AzureNodeManager, &secret, nil); err != nil || len(secret.Data) == 0 {
		return err
	}
	if r.AzureNodeManager, err = tokenOf(&secret); err != nil {
		return r.reissue(names.AzureNodeManager, err)
	}
	return nil
}

// exporterKeyPair waits in silence for a Secret that is absent. The service CA makes it whole, so an empty one is broken.
func (r *reading) exporterKeyPair(ctx context.Context) error {
	var secret corev1.Secret
	if err := r.get(ctx, r.namespace, names.ExporterTLSSecret, &secret, nil); err != nil || secret.Name == "" {
		return err
	}
	pair := KeyPair{Certificate: secret.Data[corev1.TLSCertKey], Key: secret.Data[corev1.TLSPrivateKeyKey]}
	if _, err := tls.X509KeyPair(pair.Certificate, pair.Key); err != nil { // The error could quote the key.
		return r.reissue(names.ExporterTLSSecret, errors.New("its tls.crt and tls.key are not a certificate and its key"))
	}
	r.Exporter = &pair
	return nil
}

func (r *reading) reissue(secret string, fault error) error {
	return notReady("Secret %s/%s is unusable: %v; have it issued again with `oc delete secret -n %[1]s %[2]s`", r.namespace, secret, fault)
}
