package simnode_test

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"

	"github.com/winch-operator/winch/test/sandbox/controlplane"
	"github.com/winch-operator/winch/test/sandbox/process"
	"github.com/winch-operator/winch/test/simhost"
	"github.com/winch-operator/winch/test/simnode"
	"github.com/winch-operator/winch/test/tools"
)

const (
	patience = 2 * time.Minute
	glance   = 20 * time.Millisecond
)

// cluster is a real API server that signs every request and gives every Node a subnet.
type cluster struct {
	*simnode.Cluster
	kubernetes.Interface
	plane                       *controlplane.ControlPlane
	bootstrapToken, daemonToken string
}

func startCluster(t testing.TB) *cluster {
	bin, directory, ports := t.TempDir(), t.TempDir(), &process.Ports{}
	for _, program := range []string{"etcd", "kube-apiserver"} {
		require.NoError(t, os.Symlink(tools.Path(t, program), filepath.Join(bin, program)))
	}
	t.Cleanup(ports.Close)
	plane, err := controlplane.Start(t.Context(), controlplane.Config{
		Bin: bin, Dir: directory, Ports: ports,
		AuditLog: filepath.Join(directory, "audit.log"), ServiceSocket: filepath.Join(directory, "unused"),
	})
	require.NoError(t, err)
	t.Cleanup(plane.Close)
	c := &cluster{plane: plane, Interface: kubernetes.NewForConfigOrDie(plane.Administrator("test"))}
	c.Cluster, err = simnode.NewCluster(t.Context(), plane.Administrator("nodes"))
	require.NoError(t, err)
	c.bootstrapToken, c.daemonToken = c.token(t, "default", "system:node-bootstrapper"), c.token(t, "daemon", "system:node")

	requests, err := c.CertificatesV1().CertificateSigningRequests().Watch(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	nodes, err := c.CoreV1().Nodes().Watch(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	// Whatever fails in these two shows as a node that does not join.
	go onAdded(requests, func(request *certificatesv1.CertificateSigningRequest) { _ = c.sign(t.Context(), request) })
	subnets := 0
	go onAdded(nodes, func(node *corev1.Node) {
		subnets++
		patch := fmt.Appendf(nil, `{"metadata":{"annotations":{"k8s.ovn.org/hybrid-overlay-node-subnet":"10.132.%d.0/24"}}}`, subnets)
		_, _ = c.CoreV1().Nodes().Patch(t.Context(), node.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	})
	return c
}

func onAdded[T any](events watch.Interface, act func(T)) {
	for event := range events.ResultChan() {
		if event.Type == watch.Added {
			act(event.Object.(T))
		}
	}
}

func (c *cluster) token(t testing.TB, name, role string) string {
	meta, accounts := metav1.ObjectMeta{Name: name}, c.CoreV1().ServiceAccounts("default")
	require.Eventually(t, func() bool {
		_, err := accounts.Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: meta}, metav1.CreateOptions{})
		return err == nil
	}, patience, glance)
	_, err := c.RbacV1().ClusterRoleBindings().Create(t.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: meta,
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role},
		Subjects:   []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: "default", Name: name}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	issued, err := accounts.CreateToken(t.Context(), name, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	require.NoError(t, err)
	return issued.Status.Token
}

func (c *cluster) sign(ctx context.Context, request *certificatesv1.CertificateSigningRequest) error {
	block, _ := pem.Decode(request.Spec.Request)
	asked, err := x509.ParseCertificateRequest(block.Bytes)
	if err != nil {
		return err
	}
	request.Status.Certificate, err = c.plane.CA.Sign(&x509.Certificate{Subject: asked.Subject}, asked.PublicKey, time.Hour)
	if err != nil {
		return err
	}
	_, err = c.CertificatesV1().CertificateSigningRequests().UpdateStatus(ctx, request, metav1.UpdateOptions{})
	return err
}

type member struct {
	*simhost.Host
	*simnode.Node
	name string
}

// install makes a host that upstream has set up, and that is joining.
func (c *cluster) install(t testing.TB, name, platform string) member {
	node := c.NewNode()
	host, err := simhost.New(simhost.Config{Name: name, Containers: true, Programs: node.Programs()})
	require.NoError(t, err)
	t.Cleanup(host.Close)
	require.NoError(t, node.InstallUpstream(t.Context(), host, simnode.Upstream{
		Payload:  func(name string) []byte { return simhost.Executable{Name: name, Version: "v1.34.1"}.Bytes() },
		Platform: platform, NodeName: name, ServiceCIDR: netip.MustParsePrefix("172.30.0.0/16"),
		ClusterCA: c.plane.CA.PEM(), KubeletCA: c.plane.CA.PEM(),
		BootstrapToken: c.bootstrapToken, DaemonToken: c.daemonToken,
	}))
	return member{host, node, name}
}

// join makes a Ready node whose daemon has stopped, so that nothing repairs it.
func (c *cluster) join(t *testing.T, name string) (member, *simhost.Process) {
	m := c.install(t, name, "None")
	c.awaitReady(t, m, true)
	awaitService(t, m, "kube-proxy", simhost.Running)
	administrator := m.Spawn("")
	require.NoError(t, administrator.StopService(t.Context(), "windows-instance-config-daemon"))
	return m, administrator
}

func (c *cluster) awaitNode(t testing.TB, m member, done func(*corev1.Node) bool) (node *corev1.Node) {
	t.Helper()
	require.Eventually(t, func() bool {
		var err error
		node, err = c.CoreV1().Nodes().Get(t.Context(), m.name, metav1.GetOptions{})
		return err == nil && done(node)
	}, patience, glance)
	return node
}

func (c *cluster) awaitReady(t testing.TB, m member, ready bool) *corev1.Node {
	t.Helper()
	return c.awaitNode(t, m, func(node *corev1.Node) bool {
		return ready == slices.ContainsFunc(node.Status.Conditions, func(condition corev1.NodeCondition) bool {
			return condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue
		})
	})
}

func awaitHost(t *testing.T, m member, done func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	require.NoError(t, m.Await(ctx, done), "failures: %v", m.Journal(simhost.ServiceFailed))
}

func awaitService(t *testing.T, m member, name, state string) {
	t.Helper()
	awaitHost(t, m, func() bool { return m.Show().Services[name] == state })
}
