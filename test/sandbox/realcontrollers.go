package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"net/netip"
	"os"

	configv1 "github.com/openshift/api/config/v1"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/test/sandbox/controllers"
	"github.com/winch-operator/winch/test/sandbox/controlplane"
	"github.com/winch-operator/winch/test/sandbox/process"
)

const (
	machineAPI     = "machine-api"
	machineAPICRDs = "machine-api-crds.yaml"
)

// startRealControllers starts the programs that take the place of most simulated controllers.
func (s *Sandbox) startRealControllers(ctx context.Context) error {
	if !s.options.RealControllers {
		return nil
	}
	for _, name := range []string{"kube-controller-manager", "kube-scheduler", machineAPI, machineAPICRDs} {
		if _, err := os.Stat(s.bin(name)); err != nil {
			return fmt.Errorf("%w: real controllers need `make build-real`", err)
		}
	}
	manager, err := s.ControlPlane.StartControllerManager()
	if err != nil {
		return err
	}
	s.onClose(manager.Kill)
	scheduler, err := s.ControlPlane.StartScheduler()
	if err != nil {
		return err
	}
	s.onClose(scheduler.Kill)
	if err := s.startMachineAPI(ctx); err != nil {
		return err
	}
	return manager.Await(ctx, func(ctx context.Context) error {
		return s.Client.Get(ctx, client.ObjectKey{Namespace: "default", Name: "default"}, &corev1.ServiceAccount{})
	})
}

// startMachineAPI returns once its webhooks answer. Like OpenShift, it starts nothing on platform None.
func (s *Sandbox) startMachineAPI(ctx context.Context) error {
	if s.Platform == configv1.NonePlatformType {
		return nil
	}
	var webhookAt netip.AddrPort
	certDir := s.Path(internalsDir + "/" + machineAPI)
	if err := errors.Join(s.ports.Reserve(&webhookAt), s.writeServingFiles(certDir, webhookAt.Addr()), s.installCRDs(ctx, machineAPICRDs)); err != nil {
		return err
	}
	if err := s.Apply(ctx, s.MachineAPIFixtures()); err != nil {
		return err
	}
	cloud := httptest.NewServer(controllers.CloudAPI(s.Client, controllers.Config{Cluster: s.Cluster, Cloud: s.cloud}))
	s.onClose(cloud.Close)
	program, err := s.ControlPlane.StartClient(machineAPI, "--cloud="+cloud.URL, fmt.Sprint("--webhook-port=", webhookAt.Port()), "--cert-dir="+certDir)
	if err != nil {
		return err
	}
	s.onClose(program.Kill)
	return program.Await(ctx, func(ctx context.Context) error {
		if err := s.Client.Get(ctx, client.ObjectKey{Name: machineAPI}, &admissionv1.ValidatingWebhookConfiguration{}); err != nil {
			return err
		}
		return s.dryRun(ctx, s.LinuxMachineSet())
	})
}

func (s *Sandbox) dryRun(ctx context.Context, documents []byte) error {
	objects, err := controlplane.Decode(bytes.NewReader(documents))
	if err != nil {
		return err
	}
	return controlplane.Apply(ctx, client.NewDryRunClient(s.Client), objects)
}

func (s *Sandbox) writeServingFiles(dir string, address netip.Addr) error {
	pair := s.ServiceCA.Server([]string{"localhost"}, address.AsSlice())
	return process.WriteFiles(dir, map[string][]byte{"tls.crt": pair.Certificate, "tls.key": pair.Key, "ca.crt": s.ServiceCA.PEM()})
}
