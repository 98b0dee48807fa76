package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/crypto/ssh"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/host/inventory"
	"github.com/winch-operator/winch/internal/kube/scheme"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/ssh/keyring"
)

var errNoCluster = errors.New("no cluster is configured: run `oc login`, or give --kubeconfig")

// connection is a cluster, and Winch's place in it.
type connection struct {
	client.WithWatch
	server    discovery.ServerVersionInterfaceWithContext
	namespace string
}

func dialer(flags *genericclioptions.ConfigFlags) func() (*connection, error) {
	return func() (*connection, error) {
		config, err := flags.ToRESTConfig()
		// With no kubeconfig, the flags give a default server that nobody chose.
		if clientcmd.IsEmptyConfig(err) || err == nil && config.Host == "http://localhost:8080" {
			return nil, errNoCluster
		}
		if err != nil {
			return nil, err
		}
		config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
		objects, err := client.NewWithWatch(config, client.Options{Scheme: scheme.New()})
		if err != nil {
			return nil, err
		}
		server, err := discovery.NewDiscoveryClientForConfig(config)
		return &connection{WithWatch: objects, server: server}, err
	}
}

func (a *app) connect(ctx context.Context) (*connection, error) {
	c, err := a.dial()
	if err != nil {
		return nil, err
	}
	if c.namespace = *a.flags.Namespace; c.namespace == "" {
		c.namespace, err = findNamespace(ctx, c)
	}
	return c, err
}

// findNamespace gives the namespace of Winch's Deployment, or the default for one who cannot see any.
func findNamespace(ctx context.Context, reader client.Reader) (string, error) {
	var deployments appsv1.DeploymentList
	err := reader.List(ctx, &deployments, client.MatchingFields{"metadata.name": names.Operator})
	if err != nil && !apierrors.IsForbidden(err) {
		return "", fmt.Errorf("looking for Winch: %w", err)
	}
	var found []string
	for _, deployment := range deployments.Items {
		if deployment.Spec.Template.Spec.ServiceAccountName == names.Operator {
			found = append(found, deployment.Namespace)
		}
	}
	switch len(found) {
	case 0:
		return names.DefaultNamespace, nil
	case 1:
		return found[0], nil
	default:
		return "", fmt.Errorf("there is a Winch in each of %s: choose one with --namespace", strings.Join(found, ", "))
	}
}

func (c *connection) inventory(ctx context.Context) (inventory.Inventory, error) {
	return inventory.Read(ctx, machinesOptional{c}, c.namespace)
}

// loginKey gives the public half of cloud-private-key, or nil if there is no usable one or the user may not read it.
func (c *connection) loginKey(ctx context.Context) (ssh.PublicKey, error) {
	switch key, _, err := keyring.Current(ctx, c, c.namespace); {
	case errors.Is(err, keyring.ErrMissing), errors.Is(err, keyring.ErrInvalid), apierrors.IsForbidden(err):
		return nil, nil
	case err != nil:
		return nil, err
	default:
		return key.Signer.PublicKey(), nil
	}
}

// machinesOptional lists nothing, rather than failing, on a cluster without the Machine API.
type machinesOptional struct{ client.Reader }

func (r machinesOptional) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	if err := r.Reader.List(ctx, list, options...); !meta.IsNoMatchError(err) {
		return err
	}
	return nil
}

// own names an object in Winch's namespace.
func (c *connection) own(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: c.namespace, Name: name}
}
