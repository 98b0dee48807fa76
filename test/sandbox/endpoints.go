package sandbox

import (
	"context"
	"crypto/tls"
	"net/http"
	"net/http/httptest"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/test/sandbox/controllers"
)

const webhookPort, kubeletPort = 9443, 10250

// isWebhookOfPod reports whether the API server's proxy has picked an endpoint of a Service that leads to the webhooks.
// Nothing is ever dialled at that address: the call goes to a replica.
func isWebhookOfPod(clusterAddress string) bool {
	at, err := netip.ParseAddrPort(clusterAddress)
	return err == nil && controllers.LinuxPodNetwork.Contains(at.Addr()) && at.Port() == webhookPort
}

// addEndpoints does for the API server's proxy what the real controllers would. The proxy calls only an endpoint that
// is a pod's, in the Service's namespace, so one pod stands for all the replicas.
//
//nolint:staticcheck // The proxy reads Endpoints, and no EndpointSlice.
func (s *Sandbox) addEndpoints(ctx context.Context) error {
	if s.options.RealControllers {
		return nil
	}
	deployment, err := s.deployment(ctx)
	if err != nil {
		return err
	}
	var services corev1.ServiceList
	if err := s.Client.List(ctx, &services, client.InNamespace(Namespace)); err != nil {
		return err
	}
	pod, err := s.standInPod(ctx, deployment.Spec.Template)
	if err != nil {
		return err
	}
	address := corev1.EndpointAddress{IP: pod.Status.PodIP, TargetRef: &corev1.ObjectReference{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name}}
	for _, service := range services.Items {
		for _, port := range service.Spec.Ports {
			if !leadsToWebhook(service, port, deployment.Spec.Template) {
				continue
			}
			if err := s.Put(ctx, &corev1.Endpoints{
				ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: service.Name},
				Subsets: []corev1.EndpointSubset{
					{Addresses: []corev1.EndpointAddress{address}, Ports: []corev1.EndpointPort{{Name: port.Name, Port: webhookPort}}},
				},
			}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Sandbox) standInPod(ctx context.Context, template corev1.PodTemplateSpec) (*corev1.Pod, error) {
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Namespace, pod.Name, pod.Spec.NodeName = Namespace, "winch-replicas", s.master.NodeName
	if err := client.IgnoreAlreadyExists(s.Client.Create(ctx, pod)); err != nil {
		return nil, err
	}
	before := pod.DeepCopy()
	pod.Status.Phase, pod.Status.PodIP = corev1.PodRunning, controllers.LinuxPodNetwork.Addr().Next().String()
	return pod, s.Client.Status().Patch(ctx, pod, client.MergeFrom(before))
}

// startMasterKubelet serves the first replica's log as that of any pod on the control-plane Node.
func (s *Sandbox) startMasterKubelet(context.Context) error {
	pair := s.ControlPlane.CA.Server([]string{s.master.NodeName}, s.master.Address.AsSlice())
	certificate, err := tls.X509KeyPair(pair.Certificate, pair.Key)
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /containerLogs/", func(w http.ResponseWriter, request *http.Request) { http.ServeFile(w, request, s.Operator.LogPath()) })
	s.masterKubelet = httptest.NewUnstartedServer(mux)
	s.masterKubelet.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	s.masterKubelet.StartTLS()
	s.onClose(s.masterKubelet.Close)
	return nil
}
