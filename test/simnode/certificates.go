package simnode

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509/pkix"
	"errors"
	"net"
	"slices"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// certificate is one of the two that a kubelet keeps.
type certificate struct {
	file, signer string
	usage        certificatesv1.KeyUsage
}

var (
	clientCertificate = certificate{"kubelet-client-current.pem", certificatesv1.KubeAPIServerClientKubeletSignerName, certificatesv1.UsageClientAuth}
	serverCertificate = certificate{"kubelet-server-current.pem", certificatesv1.KubeletServingSignerName, certificatesv1.UsageServerAuth}
)

func (k *kubelet) holds(c certificate) bool {
	text, err := k.process.ReadFile(join(k.certificates, c.file))
	if err != nil {
		return false
	}
	pair, err := tls.X509KeyPair(text, text)
	return err == nil && time.Now().Before(pair.Leaf.NotAfter)
}

// prepareIdentity gives the client with which to ask for a first certificate, or nil if the kubelet has a valid one.
// Like the real kubelet, it writes its kubeconfig before there is a certificate for that to point at.
func (k *kubelet) prepareIdentity() (*client, error) {
	p, cluster := k.process, k.node.cluster
	if _, err := cluster.loadKubeconfig(p, k.kubeconfig); err == nil && k.holds(clientCertificate) {
		return nil, nil
	}
	bootstrap, err := cluster.loadKubeconfig(p, k.bootstrapKubeconfig)
	if err != nil {
		return nil, err
	}
	current := join(k.certificates, clientCertificate.file)
	own, err := kubeconfig(bootstrap.Host, bootstrap.CAData, &clientcmdapi.AuthInfo{ClientCertificate: current, ClientKey: current})
	if err := errors.Join(err, p.MkdirAll(k.certificates), p.WriteFile(k.kubeconfig, own)); err != nil || k.holds(clientCertificate) {
		return nil, err
	}
	return cluster.dial(p, k.bootstrapKubeconfig)
}

func kubeconfig(server string, ca []byte, user *clientcmdapi.AuthInfo) ([]byte, error) {
	return clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"default-cluster": {Server: server, CertificateAuthorityData: ca}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"default-auth": user},
		Contexts:       map[string]*clientcmdapi.Context{"default-context": {Cluster: "default-cluster", AuthInfo: "default-auth"}},
		CurrentContext: "default-context",
	})
}

// obtain asks for a certificate until it has one on disk.
func (k *kubelet) obtain(ctx context.Context, as *client, c certificate) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	var (
		names     []string
		addresses []net.IP
	)
	if c == serverCertificate {
		names, addresses = []string{k.name}, []net.IP{k.address.AsSlice()}
	}
	subject := &pkix.Name{CommonName: "system:node:" + k.name, Organization: []string{"system:nodes"}}
	request, requestErr := certutil.MakeCSR(key, subject, names, addresses)
	keyPEM, keyErr := keyutil.MarshalPrivateKeyToPEM(key)
	if err := errors.Join(requestErr, keyErr); err != nil {
		return err
	}
	var issued []byte
	if err := persist(ctx, func() error {
		filed, err := as.requests.Create(ctx, &certificatesv1.CertificateSigningRequest{
			ObjectMeta: metav1.ObjectMeta{GenerateName: "csr-"},
			Spec: certificatesv1.CertificateSigningRequestSpec{
				Request: request, SignerName: c.signer,
				Usages: []certificatesv1.KeyUsage{certificatesv1.UsageDigitalSignature, c.usage},
			},
		}, metav1.CreateOptions{})
		if err == nil {
			issued, err = k.node.cluster.awaitIssue(ctx, filed.Name)
		}
		return err
	}); err != nil {
		return err
	}
	return persist(ctx, func() error { return k.process.WriteFile(join(k.certificates, c.file), slices.Concat(issued, keyPEM)) })
}

// awaitIssue fails once a request is denied or deleted.
func (c *Cluster) awaitIssue(ctx context.Context, name string) (issued []byte, err error) {
	seen := false
	if err := c.await(ctx, requestTopic(name), func() bool {
		request := cached[certificatesv1.CertificateSigningRequest](c.requests, name)
		if request == nil {
			return seen
		}
		seen, issued = true, request.Status.Certificate
		return len(issued) > 0 || slices.ContainsFunc(request.Status.Conditions, func(condition certificatesv1.CertificateSigningRequestCondition) bool {
			return condition.Type != certificatesv1.CertificateApproved
		})
	}); err != nil {
		return nil, err
	}
	return issued, need(len(issued) > 0, "request %s was denied or deleted", name)
}

// keepCertificates gets the first serving certificate, then renews both whenever it is told to.
// A serving request that stays pending does not hold up a renewal.
func (k *kubelet) keepCertificates(ctx context.Context) {
	for needed := !k.holds(serverCertificate); ; needed = true {
		round, abandon := context.WithCancel(ctx)
		if needed {
			// Obtaining fails only when it is abandoned.
			go func() { _ = k.obtain(round, k.client.Load(), serverCertificate) }()
		}
		select {
		case <-k.node.renewKubelet:
		case <-ctx.Done():
		}
		abandon()
		if ctx.Err() != nil || k.obtain(ctx, k.client.Load(), clientCertificate) != nil {
			return
		}
		if renewed, err := k.node.cluster.dial(k.process, k.kubeconfig); err == nil {
			k.client.Store(renewed)
		}
	}
}
