package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/crypto/ssh"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/discovery"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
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
	server discovery.ServerVersionInterfaceWithContext
	// core is for what is no object: tickets, and streams.
	core      corev1client.CoreV1Interface
	clock     *serverClock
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
		clock := &serverClock{}
		config.Wrap(clock.wrap)
		objects, err := client.NewWithWatch(config, client.Options{Scheme: scheme.New()})
		if err != nil {
			return nil, err
		}
		core, err := corev1client.NewForConfig(config)
		if err != nil {
			return nil, err
		}
		server, err := discovery.NewDiscoveryClientForConfig(config)
		return &connection{WithWatch: objects, server: server, core: core, clock: clock}, err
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

func (c *connection) operator(ctx context.Context) (inventory.Operator, error) {
	return inventory.ReadOperator(ctx, c, c.namespace, c.clock.now)
}

// installedOperator fails in a namespace that Winch has never run in, where a command would report on nothing. After
// an uninstall its objects remain, and holds can still be set and lifted.
func (c *connection) installedOperator(ctx context.Context) (inventory.Operator, error) {
	operator, err := c.operator(ctx)
	if operator.State == inventory.NotInstalled && apierrors.IsNotFound(c.Get(ctx, c.own(names.FleetConfigMap), &corev1.ConfigMap{})) {
		return operator, fmt.Errorf("%s: install it, or give its namespace with --namespace", operator.Message)
	}
	return operator, err
}

// staleWarning comes before all else that a command shows while the operator is not known to run.
func staleWarning(operator inventory.Operator) string {
	if operator.State == inventory.Running {
		return ""
	}
	return operator.Message + ". The hosts' states may be out of date; `oc winch doctor` says more."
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
