package sandbox

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	appsv1 "k8s.io/api/apps/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/test/sandbox/controllers"
	"github.com/winch-operator/winch/test/sandbox/openshift"
	"github.com/winch-operator/winch/test/simhost"
	"github.com/winch-operator/winch/test/simnode"
)

// UpstreamMachineSet holds the Machines of Options.UpstreamMachines.
const UpstreamMachineSet = "winworker"

// UninstallUpstream deletes upstream's Deployment. What that operator made stays, as it does after OLM has removed it.
func (s *Sandbox) UninstallUpstream(ctx context.Context) error {
	return s.Client.Delete(ctx, &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: "windows-machine-config-operator"}})
}

// imitateUpstream joins the first hosts as the Windows Machine Config Operator would have, before Winch is installed.
func (s *Sandbox) imitateUpstream(ctx context.Context) error {
	if !s.options.Upstream {
		return nil
	}
	if err := s.Apply(ctx, s.UpstreamInstallation(s.Key.Line)); err != nil {
		return err
	}
	if err := s.addUpstreamHosts(ctx); err != nil {
		return err
	}
	upstream, err := s.upstreamKnowledge(ctx)
	if err != nil {
		return err
	}
	for _, host := range s.Hosts() {
		upstream.NodeName = host.Instance.NodeName
		if err := host.Software.InstallUpstream(ctx, host.Host, upstream); err != nil {
			return fmt.Errorf("installing upstream on %s: %w", host.IP(), err)
		}
	}
	for _, host := range s.Hosts() {
		if err := s.Await(ctx, "upstream's node "+host.Instance.NodeName, func(ctx context.Context) error {
			return errors.Join(s.approveAsUpstream(ctx), s.finishAsUpstream(ctx, host))
		}); err != nil {
			return err
		}
	}
	return s.approveAsUpstream(ctx)
}

func (s *Sandbox) addUpstreamHosts(ctx context.Context) error {
	if len(s.BYOH) > 0 {
		if err := s.List(ctx, s.BYOH...); err != nil {
			return err
		}
	}
	machines := s.options.UpstreamMachines
	if machines > 0 {
		if err := s.Apply(ctx, s.WindowsMachineSet(UpstreamMachineSet, machines)); err != nil {
			return err
		}
	}
	err := s.Await(ctx, "upstream's Machines", func(context.Context) error {
		return expect(len(s.Hosts())-len(s.BYOH), machines, "have a host")
	})
	s.cloud.mu.Lock()
	defer s.cloud.mu.Unlock()
	s.cloud.prepared = false
	return err
}

// prepareAsUpstream gives a host the feature and the name that upstream restarts it for, and the effect of its user data.
func (s *Sandbox) prepareAsUpstream(host *Host, config *simhost.Config) {
	config.Containers = true
	switch {
	case host.Machine == "":
	case s.Platform == configv1.AWSPlatformType:
		config.Knobs.BootKeys = config.AuthorizedKeys
	case s.Platform == configv1.VSpherePlatformType, s.Platform == configv1.NutanixPlatformType:
		config.Name = host.Machine
	}
}

func (s *Sandbox) upstreamKnowledge(ctx context.Context) (simnode.Upstream, error) {
	firstCIDR, _, _ := strings.Cut(s.ServiceCIDR, ",")
	bootstrap, bootstrapErr := s.awaitToken(ctx, openshift.BootstrapNamespace, openshift.BootstrapSecret)
	daemon, daemonErr := s.awaitToken(ctx, Namespace, "windows-instance-config-daemon")
	return simnode.Upstream{
		Payload:  func(name string) []byte { return s.PayloadFile(Release{KubeletVersion: s.Version}, name) },
		Platform: string(s.Platform), ServiceCIDR: netip.MustParsePrefix(firstCIDR),
		ClusterCA: s.CA, KubeletCA: s.CA, BootstrapToken: bootstrap, DaemonToken: daemon,
	}, errors.Join(bootstrapErr, daemonErr)
}

func (s *Sandbox) awaitToken(ctx context.Context, namespace, name string) (token string, err error) {
	err = s.Await(ctx, "the token in "+name, func(ctx context.Context) error {
		var secret corev1.Secret
		err := s.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &secret)
		if token = string(secret.Data[corev1.ServiceAccountTokenKey]); token == "" {
			return errors.Join(errors.New("there is none"), err)
		}
		return nil
	})
	return token, err
}

func (s *Sandbox) approveAsUpstream(ctx context.Context) error {
	var requests certificatesv1.CertificateSigningRequestList
	err := s.Client.List(ctx, &requests)
	for _, csr := range requests.Items {
		node := controllers.RequestedNode(&csr)
		if len(csr.Status.Conditions) == 0 && slices.ContainsFunc(s.BYOH, func(host *Host) bool { return host.Instance.NodeName == node }) {
			err = errors.Join(err, controllers.Approve(ctx, s.Client, &csr, "WMCOApprove"))
		}
	}
	return err
}

// finishAsUpstream marks a Node as configured, once it is Ready and has no taint but its own.
func (s *Sandbox) finishAsUpstream(ctx context.Context, host *Host) error {
	var node corev1.Node
	if err := s.Client.Get(ctx, client.ObjectKey{Name: host.Instance.NodeName}, &node); err != nil {
		return err
	}
	if !openshift.NodeReady(&node) || len(node.Spec.Taints) > 1 || host.Show().Services["kube-proxy"] != simhost.Running {
		return fmt.Errorf("it has the taints %v and the services %v", node.Spec.Taints, host.Show().Services)
	}
	before := node.DeepCopy()
	for key, value := range map[string]string{
		"version":           openshift.UpstreamVersion,
		"desired-version":   openshift.UpstreamVersion,
		"pub-key-hash":      fmt.Sprintf("%x", sha256.Sum256([]byte(s.Key.Line))),
		"ssh-host-key":      base64.StdEncoding.EncodeToString(host.HostKey().Marshal()),
		"ssh-host-key-type": host.HostKey().Type(),
		// Upstream encrypts the name. Here it is as unreadable as it is there once the key's file has changed.
		"username": "wx4EBwMI" + rand.Text() + "<wmcoMarker>=AAAA",
	} {
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, Prefix+key, value)
	}
	if host.Machine == "" {
		node.Labels[Prefix+"byoh"], node.Labels["node-role.kubernetes.io/worker"] = "true", ""
	}
	return s.Client.Patch(ctx, &node, client.MergeFrom(before))
}
