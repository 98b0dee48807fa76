package simnode

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	certificatesclient "k8s.io/client-go/kubernetes/typed/certificates/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/winch-operator/winch/test/simhost"
)

const (
	// idleTimeout frees the connections of a node that has nothing to say.
	idleTimeout    = 10 * time.Second
	requestTimeout = 30 * time.Second

	firstRetry, slowestRetry = 50 * time.Millisecond, 2 * time.Second
)

// client is an identity that a program found on its host.
type client struct {
	*coreclient.CoreV1Client
	requests certificatesclient.CertificateSigningRequestInterface
}

// loadKubeconfig reads a kubeconfig, and each file that it names, from the host and never from this machine.
func (c *Cluster) loadKubeconfig(p *simhost.Process, path string) (*rest.Config, error) {
	text, err := p.ReadFile(path)
	if err != nil {
		return nil, err
	}
	file, err := clientcmd.Load(text)
	if err != nil {
		return nil, fmt.Errorf("%s is no kubeconfig", path)
	}
	current := file.Contexts[file.CurrentContext]
	if current == nil || file.Clusters[current.Cluster] == nil || file.AuthInfos[current.AuthInfo] == nil {
		return nil, fmt.Errorf("%s has no complete current context", path)
	}
	cluster, user := file.Clusters[current.Cluster], file.AuthInfos[current.AuthInfo]
	var unreadable error
	data := func(inline []byte, path string) []byte {
		if len(inline) > 0 || path == "" {
			return inline
		}
		content, err := p.ReadFile(path)
		unreadable = cmp.Or(unreadable, err)
		return content
	}
	config := &rest.Config{
		Host:        cluster.Server,
		BearerToken: strings.TrimSpace(string(data([]byte(user.Token), user.TokenFile))),
		TLSClientConfig: rest.TLSClientConfig{
			CAData:   data(cluster.CertificateAuthorityData, cluster.CertificateAuthority),
			CertData: data(user.ClientCertificateData, user.ClientCertificate),
			KeyData:  data(user.ClientKeyData, user.ClientKey),
		},
	}
	return config, cmp.Or(unreadable, c.checkServer(cluster.Server), need(len(config.CAData) > 0, "%s names no CA", path))
}

func (c *Cluster) checkServer(server string) error {
	return need(strings.TrimSuffix(server, "/") == c.server, "no route to %s", server)
}

func (c *Cluster) dial(p *simhost.Process, kubeconfig string) (*client, error) {
	config, err := c.loadKubeconfig(p, kubeconfig)
	if err != nil {
		return nil, err
	}
	tlsConfig, err := rest.TLSConfigFor(config)
	if err != nil {
		return nil, err
	}
	// The library would keep each identity's transport, and its connection, for good.
	config.Transport = &http.Transport{TLSClientConfig: tlsConfig, IdleConnTimeout: idleTimeout}
	config.TLSClientConfig = rest.TLSClientConfig{}
	config.QPS, config.Timeout, config.ContentType, config.UserAgent = -1, requestTimeout, runtime.ContentTypeProtobuf, p.Image.Name
	core, err := coreclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	certificates, err := certificatesclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return &client{CoreV1Client: core, requests: certificates.CertificateSigningRequests()}, nil
}

// persist tries, ever more slowly, until it succeeds or the context ends.
func persist(ctx context.Context, try func() error) error {
	for delay := firstRetry; ; delay = min(2*delay, slowestRetry) {
		err := try()
		if err == nil {
			return nil
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return err
		}
	}
}
