// Command machine-api runs Machine API's own controllers and webhooks over the sandbox's cloud.
//
// The module asks for the main module's Kubernetes libraries, so that the two share their compiled packages.
package main

import (
	"context"
	"errors"
	"flag"
	"net"
	"os"
	"path/filepath"
	"strconv"

	"github.com/openshift/api/features"
	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/controller/machine"
	"github.com/openshift/machine-api-operator/pkg/controller/machinehealthcheck"
	"github.com/openshift/machine-api-operator/pkg/controller/machineset"
	"github.com/openshift/machine-api-operator/pkg/controller/nodelink"
	"github.com/openshift/machine-api-operator/pkg/webhooks"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/component-base/featuregate"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

const loopback = "127.0.0.1"

var (
	cloudURL    = flag.String("cloud", "", "URL of the sandbox's cloud")
	webhookPort = flag.Int("webhook-port", 0, "port of the webhooks, on loopback")
	certDir     = flag.String("cert-dir", "", "directory with the webhooks' tls.crt, tls.key and ca.crt")
)

func main() {
	flag.Parse()
	ctrl.SetLogger(klog.Background())
	if err := run(ctrl.SetupSignalHandler()); err != nil {
		klog.Exit(err)
	}
}

func run(ctx context.Context) error {
	gates := featuregate.NewFeatureGate()
	err := errors.Join(machinev1beta1.Install(scheme.Scheme), gates.Add(map[featuregate.Feature]featuregate.FeatureSpec{
		featuregate.Feature(features.FeatureGateMachineAPIMigration):     {},
		featuregate.Feature(features.FeatureGateVSphereHostVMGroupZonal): {},
		featuregate.Feature(features.FeatureGateVSphereMultiDisk):        {Default: true},
	}))
	if err != nil {
		return err
	}
	options := ctrl.Options{
		Cache:         cache.Options{DefaultNamespaces: map[string]cache.Config{"openshift-machine-api": {}}},
		Metrics:       metricsserver.Options{BindAddress: "0"},
		WebhookServer: webhook.NewServer(webhook.Options{Host: loopback, Port: *webhookPort, CertDir: *certDir}),
	}
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), options)
	if err != nil {
		return err
	}
	if err := errors.Join(
		machine.AddWithActuator(mgr, actuator{mgr.GetClient(), *cloudURL}, gates),
		machineset.Add(mgr, options, gates),
		nodelink.Add(mgr, options),
		machinehealthcheck.Add(mgr, options),
		serveWebhooks(mgr, gates),
		registerWebhooks(ctx, mgr.GetClient()),
	); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

func serveWebhooks(mgr ctrl.Manager, gates featuregate.MutableFeatureGate) error {
	machineDefaulter, err1 := webhooks.NewMachineDefaulter()
	machineValidator, err2 := webhooks.NewMachineValidator(mgr.GetClient(), gates)
	setDefaulter, err3 := webhooks.NewMachineSetDefaulter()
	setValidator, err4 := webhooks.NewMachineSetValidator(mgr.GetClient(), gates)
	if err := errors.Join(err1, err2, err3, err4); err != nil {
		return err
	}
	server := mgr.GetWebhookServer()
	server.Register(webhooks.DefaultMachineMutatingHookPath, machineDefaulter)
	server.Register(webhooks.DefaultMachineValidatingHookPath, machineValidator)
	server.Register(webhooks.DefaultMachineSetMutatingHookPath, setDefaulter)
	server.Register(webhooks.DefaultMachineSetValidatingHookPath, setValidator)
	return nil
}

// registerWebhooks points Machine API's own configurations at this process. They fail closed here, so that an object
// which is admitted has certainly been judged.
func registerWebhooks(ctx context.Context, c client.Client) error {
	ca, err := os.ReadFile(filepath.Join(*certDir, "ca.crt"))
	if err != nil {
		return err
	}
	redirect := func(config *admissionv1.WebhookClientConfig, policy *admissionv1.FailurePolicyType) {
		url := "https://" + net.JoinHostPort(loopback, strconv.Itoa(*webhookPort)) + *config.Service.Path
		*config, *policy = admissionv1.WebhookClientConfig{URL: &url, CABundle: ca}, admissionv1.Fail
	}
	mutating, validating := webhooks.NewMachineMutatingWebhookConfiguration(), webhooks.NewMachineValidatingWebhookConfiguration()
	for i := range mutating.Webhooks {
		redirect(&mutating.Webhooks[i].ClientConfig, mutating.Webhooks[i].FailurePolicy)
	}
	for i := range validating.Webhooks {
		redirect(&validating.Webhooks[i].ClientConfig, validating.Webhooks[i].FailurePolicy)
	}
	return errors.Join(c.Create(ctx, mutating), c.Create(ctx, validating))
}
