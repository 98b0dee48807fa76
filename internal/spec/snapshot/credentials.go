package snapshot

import (
	"context"
	"crypto/tls"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/winch-operator/winch/internal/names"
)

// Token is a ServiceAccount's token, with the authority that verifies the API server.
type Token struct {
	Bearer string
	CA     []byte
}

// KeyPair is a certificate and its private key, in PEM.
type KeyPair struct {
	Certificate, Key []byte
}

// token is nil until the cluster has filled the Secret.
func (s source) token(ctx context.Context, namespace, name string) (*Token, error) {
	var secret corev1.Secret
	if err := s.get(ctx, namespace, name, &secret); err != nil {
		return nil, err
	}
	token := Token{
		Bearer: strings.TrimSpace(string(secret.Data[corev1.ServiceAccountTokenKey])),
		CA:     secret.Data[corev1.ServiceAccountRootCAKey],
	}
	if token.Bearer == "" || len(token.CA) == 0 {
		return nil, nil
	}
	return &token, nil
}

func (s source) bootstrapToken(ctx context.Context, snapshot *Snapshot) error {
	token, err := s.token(ctx, names.MachineConfigNamespace, names.BootstrapSecret)
	if err != nil {
		return err
	}
	if token == nil {
		return notReady("Secret %s/%s is missing, or lacks its token or ca.crt; %s", names.MachineConfigNamespace, names.BootstrapSecret, checkMachineConfig)
	}
	snapshot.Bootstrap = *token
	return nil
}

func (s source) azureToken(ctx context.Context, snapshot *Snapshot) (err error) {
	if snapshot.Platform == configv1.AzurePlatformType {
		snapshot.AzureNodeManager, err = s.token(ctx, s.namespace, names.AzureNodeManager)
	}
	return err
}

// exporterKeyPair treats a pair that the exporter could not load like one that is not issued yet.
func (s source) exporterKeyPair(ctx context.Context, snapshot *Snapshot) error {
	var secret corev1.Secret
	if err := s.get(ctx, s.namespace, names.ExporterTLSSecret, &secret); err != nil {
		return err
	}
	pair := KeyPair{Certificate: secret.Data[corev1.TLSCertKey], Key: secret.Data[corev1.TLSPrivateKeyKey]}
	if _, err := tls.X509KeyPair(pair.Certificate, pair.Key); err == nil {
		snapshot.Exporter = &pair
	}
	return nil
}
