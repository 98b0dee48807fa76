package sandbox

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/test/sandbox/controllers"
	"github.com/winch-operator/winch/test/sandbox/controlplane"
	"github.com/winch-operator/winch/test/sandbox/process"
)

func (s *Sandbox) deployment(ctx context.Context) (*appsv1.Deployment, error) {
	var deployment appsv1.Deployment
	return &deployment, s.Client.Get(ctx, client.ObjectKey{Namespace: Namespace, Name: "winch"}, &deployment)
}

// pod gives the arguments and the environment of the Deployment as it is now, with the flags that a sandbox needs.
func (o *Operator) pod(ctx context.Context) (args, env []string, err error) {
	s := o.sandbox
	deployment, err := s.deployment(ctx)
	if err != nil {
		return nil, nil, err
	}
	spec := deployment.Spec.Template.Spec
	if err := o.writeKubeconfig(ctx, spec.ServiceAccountName); err != nil {
		return nil, nil, err
	}
	if err := s.admitPod(ctx, deployment.Spec.Template); err != nil {
		return nil, nil, err
	}
	tmp := s.Path(internalsDir + "/" + o.name + "-tmp")
	if err := s.mountSecrets(ctx, spec, tmp); err != nil {
		return nil, nil, err
	}
	env = []string{"TMPDIR=" + tmp}
	container := spec.Containers[0]
	var references []string
	for _, variable := range container.Env {
		value := variable.Value
		if from := variable.ValueFrom; from != nil && from.FieldRef != nil {
			value = map[string]string{"metadata.namespace": Namespace, "metadata.name": o.name}[from.FieldRef.FieldPath]
		}
		env = append(env, variable.Name+"="+value)
		references = append(references, "$("+variable.Name+")", value)
	}
	if s.options.Wine && !s.Release().previous() {
		// Wine runs no pod. Of two flags with one name the later counts, so the Deployment or the options can undo this.
		args = append(args, "--probe-pods=false")
	}
	for _, arg := range container.Args {
		args = append(args, strings.NewReplacer(references...).Replace(arg))
	}
	args = append(args,
		"--kubeconfig="+o.kubeconfigPath(),
		"--payload-dir="+s.PayloadDir(), "--agent="+s.agentPath(),
		"--host-cidrs="+s.hostCIDRs(), fmt.Sprint("--ssh-port=", s.sshAt.Port()), "--resolver="+s.DNS.Address(),
		"--webhook-bind-address="+o.WebhookAddress.String(),
		"--metrics-bind-address="+o.MetricsAddress.String(),
		"--health-bind-address="+o.HealthAddress.String(),
	)
	if !s.Release().previous() {
		args = append(args, "--leader-elect-lease-duration=12s", "--leader-elect-renew-deadline=10s", "--leader-elect-retry-period=1s")
	}
	args = append(args, s.options.OperatorArgs...)
	if version := s.Release().Version; version != "" {
		args = append(args, "--operator-version="+version)
	}
	return args, env, nil
}

// mountSecrets writes to a directory the Secrets that a pod mounts under /tmp. Like a kubelet, it waits for them.
func (s *Sandbox) mountSecrets(ctx context.Context, pod corev1.PodSpec, tmp string) error {
	for _, mount := range pod.Containers[0].VolumeMounts {
		volume := pod.Volumes[slices.IndexFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })]
		path, underTmp := strings.CutPrefix(mount.MountPath, "/tmp/")
		if volume.Secret == nil || !underTmp {
			continue
		}
		var secret corev1.Secret
		err := s.Await(ctx, "the Secret of volume "+volume.Name, func(ctx context.Context) error {
			return s.Client.Get(ctx, client.ObjectKey{Namespace: Namespace, Name: volume.Secret.SecretName}, &secret)
		})
		if err == nil {
			err = process.WriteFiles(filepath.Join(tmp, path), secret.Data)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// restrictPods has the API server enforce its strictest Pod Security level in the operator's namespace.
func (s *Sandbox) restrictPods(ctx context.Context) error {
	label := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":{"pod-security.kubernetes.io/enforce":"restricted"}}}`))
	return s.Client.Patch(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: Namespace}}, label)
}

// admitPod asks the API server whether it would take the pod that a replica stands for.
func (s *Sandbox) admitPod(ctx context.Context, template corev1.PodTemplateSpec) error {
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Namespace, pod.GenerateName = Namespace, "winch-"
	return s.Client.Create(ctx, pod, client.DryRunAll)
}

func (o *Operator) writeKubeconfig(ctx context.Context, account string) (err error) {
	config := o.sandbox.ControlPlane.Anonymous()
	if config.BearerToken, err = controllers.Token(ctx, o.sandbox.Client, Namespace, account, nil); err != nil {
		return err
	}
	if route := o.sandbox.options.Route; route != nil {
		route(o, config)
	}
	kubeconfig, err := controlplane.Kubeconfig(config)
	if err != nil {
		return err
	}
	return os.WriteFile(o.kubeconfigPath(), kubeconfig, 0o600)
}

func (o *Operator) kubeconfigPath() string {
	return o.sandbox.Path(internalsDir + "/" + o.name + ".kubeconfig")
}

func (s *Sandbox) readyReplicas() []*Operator {
	return slices.DeleteFunc(s.Replicas(), func(o *Operator) bool { return !o.Running() || !o.ready.Load() })
}

// reportReplicas writes the Deployment's status.
func (s *Sandbox) reportReplicas(ctx context.Context) error {
	deployment, err := s.deployment(ctx)
	if err != nil {
		return err
	}
	before, ready := deployment.DeepCopy(), int32(len(s.readyReplicas()))
	deployment.Status = appsv1.DeploymentStatus{
		ObservedGeneration: deployment.Generation, Replicas: ready, UpdatedReplicas: ready, ReadyReplicas: ready, AvailableReplicas: ready,
	}
	return s.Client.Status().Patch(ctx, deployment, client.MergeFrom(before))
}

// dialService reaches a ready replica, provided that the Service really leads to the Deployment's webhook port.
// The API server comes the same way to the kubelets of the Wine host and of the control-plane Node.
func (s *Sandbox) dialService(ctx context.Context, clusterAddress string) (net.Conn, error) {
	if at, err := netip.ParseAddrPort(clusterAddress); err == nil && s.IsWine(at.Addr().String()) {
		return s.Wine.Dial(ctx, at.Port())
	}
	if clusterAddress == netip.AddrPortFrom(s.master.Address, kubeletPort).String() {
		return new(net.Dialer).DialContext(ctx, "tcp", s.masterKubelet.Listener.Addr().String())
	}
	ready := s.readyReplicas()
	if len(ready) == 0 {
		return nil, errors.New("no replica is ready")
	}
	dialReplica := func() (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", ready[rand.IntN(len(ready))].WebhookAddress.String())
	}
	if isWebhookOfPod(clusterAddress) {
		return dialReplica()
	}
	deployment, err := s.deployment(ctx)
	if err != nil {
		return nil, err
	}
	var services corev1.ServiceList
	if err := s.Client.List(ctx, &services, client.InNamespace(Namespace)); err != nil {
		return nil, err
	}
	for _, service := range services.Items {
		for _, port := range service.Spec.Ports {
			if net.JoinHostPort(service.Spec.ClusterIP, strconv.Itoa(int(port.Port))) == clusterAddress && leadsToWebhook(service, port, deployment.Spec.Template) {
				return dialReplica()
			}
		}
	}
	return nil, fmt.Errorf("no Service leads from %s to the operator's webhook port", clusterAddress)
}

func leadsToWebhook(service corev1.Service, port corev1.ServicePort, pod corev1.PodTemplateSpec) bool {
	target := port.TargetPort.IntVal
	for _, named := range pod.Spec.Containers[0].Ports {
		if named.Name != "" && named.Name == port.TargetPort.StrVal {
			target = named.ContainerPort
		}
	}
	return target == webhookPort && len(service.Spec.Selector) > 0 && labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(pod.Labels))
}
