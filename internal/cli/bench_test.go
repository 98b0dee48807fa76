package cli

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/kube/scheme"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/test/bench/figure"
	"github.com/winch-operator/winch/test/sandbox/controlplane"
	"github.com/winch-operator/winch/test/sandbox/process"
	"github.com/winch-operator/winch/test/tools"
)

// BenchmarkCommands times the real program, from its start to its exit, against a real API server with no operator.
// It is one run: use -benchtime 1x.
func BenchmarkCommands(b *testing.B) {
	program := tools.Path(b, "oc-winch")
	for _, hosts := range []int{5, 500} {
		w, kubeconfig := realWorld(b)
		linux := w.linuxSet()
		w.create(linux)
		for w.hosts < hosts {
			alter(w, w.machine(fmt.Sprint("win-", w.hosts)), func(machine *machinev1beta1.Machine) { machine.Spec = linux.Spec.Template.Spec })
		}
		var files bytes.Buffer
		for i := range hosts {
			fmt.Fprintf(&files, "---\n%s\n", w.openshift.WindowsMachineSet(fmt.Sprint("win-", i), 1))
		}
		for _, command := range []struct {
			line string
			exit int
		}{
			{"status", 0}, {"status -o yaml", 0}, {"describe win-1", 0}, {"wait --timeout 0", 0}, {"retire-key", 0},
			{"pause win-1", 0}, {"resume win-1", 0}, {"reboot win-2", 0}, {"maintenance win-3", 0},
			{"forget win-1", 1}, {"trust-host-key win-1 SHA256:0", 1}, // which a healthy Machine needs neither of
			{"machineset", 0}, {"validate -f -", 0}, {"validate --offline -f -", 0},
			{"doctor", 1}, // which misses the operator
		} {
			median := figure.Of(fmt.Sprintf("oc winch %s, %d hosts", command.line, hosts), medianTime(b, program, kubeconfig, command.line, files.Bytes(), command.exit), "ms")
			if command.line == "status" {
				median.AtMost(b, 1000)
			} else {
				median.Show()
			}
		}
	}
}

// BenchmarkPlan has every host wait for a release, half of them behind a window that is closed.
func BenchmarkPlan(b *testing.B) {
	w, kubeconfig := realWorld(b)
	w.pool("ci", "", 250)
	w.pool("web", "rollout: {maxUnavailable: 10%, after: [ci], soak: 1h, window: {schedule: '0 2 1 1 *', duration: 4h}}", 250)
	w.create(&corev1.ServiceAccount{ObjectMeta: own("default")})
	for i := range 10 * w.hosts {
		w.create(&corev1.Pod{
			ObjectMeta: own(fmt.Sprint("app-", i)),
			Spec:       corev1.PodSpec{NodeName: fmt.Sprint("node-", i%w.hosts+1), Containers: []corev1.Container{{Name: "app", Image: "app"}}},
		})
	}
	w.newRevision()
	figure.Of("oc winch plan, 500 hosts with 5,000 pods", medianTime(b, tools.Path(b, "oc-winch"), kubeconfig, "plan", nil, 0), "ms").AtMost(b, 1000)
}

// medianTime is in milliseconds, of five runs.
func medianTime(b *testing.B, program, kubeconfig, line string, stdin []byte, exit int) float64 {
	times := make([]time.Duration, 5)
	for i := range times {
		run := exec.Command(program, append(strings.Fields(line), "--kubeconfig", kubeconfig)...)
		run.Stdin = bytes.NewReader(stdin)
		start := time.Now()
		out, err := run.CombinedOutput()
		times[i] = time.Since(start)
		require.Equal(b, exit, run.ProcessState.ExitCode(), "%v: %s", err, out)
	}
	slices.Sort(times)
	return times[len(times)/2].Seconds() * 1000
}

func realWorld(b *testing.B) (w *world, kubeconfig string) {
	dir := b.TempDir()
	var ports process.Ports
	b.Cleanup(ports.Close)
	proxy, err := controlplane.StartServiceProxy(nil)
	require.NoError(b, err)
	b.Cleanup(proxy.Close)
	plane, err := controlplane.Start(b.Context(), controlplane.Config{
		Bin: tools.Bin(), Dir: dir, AuditLog: filepath.Join(dir, "audit.log"), Ports: &ports, ServiceSocket: proxy.Socket,
	})
	require.NoError(b, err)
	b.Cleanup(plane.Close)
	config, scheme := plane.Administrator("admin"), scheme.New()
	require.NoError(b, apiextensionsv1.AddToScheme(scheme))
	w = newCluster(b, configv1.GCPPlatformType)
	w.WithWatch, err = client.NewWithWatch(config, client.Options{Scheme: scheme})
	require.NoError(b, err)

	text, err := os.ReadFile(filepath.Join(tools.Bin(), "crds.yaml"))
	require.NoError(b, err)
	ours, err := os.ReadFile(filepath.Join(tools.Root(), "manifests", "base", "crd.yaml"))
	require.NoError(b, err)
	require.NoError(b, plane.InstallCRDs(b.Context(), w, append(w.decode(text), w.decode(ours)...)))
	require.NoError(b, controlplane.Apply(b.Context(), w, w.decode(w.openshift.Fixtures())))
	w.create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}},
		&corev1.ConfigMap{ObjectMeta: own(names.FleetConfigMap), Data: record.Fleet{Target: target}.Data()})
	w.install(namespace)

	text, err = controlplane.Kubeconfig(config)
	require.NoError(b, err)
	kubeconfig = filepath.Join(dir, "kubeconfig")
	require.NoError(b, os.WriteFile(kubeconfig, text, 0o600))
	return w, kubeconfig
}
