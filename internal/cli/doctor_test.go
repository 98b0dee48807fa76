package cli

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/winch-operator/winch/internal/cli/doctor"
	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/internal/ssh/userdata"
	"github.com/winch-operator/winch/statemachine"
)

var userData = metav1.ObjectMeta{Namespace: names.MachineAPINamespace, Name: names.UserDataSecret}

func (w *world) issueBootstrapToken() {
	alter(w, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: names.MachineConfigNamespace, Name: "node-bootstrapper-token"}},
		func(s *corev1.Secret) { s.Data = map[string][]byte{"token": []byte("a"), "ca.crt": authority} })
}

// answerDryRuns stands in for the webhooks. The real ones answer in the end-to-end test.
func (w *world) answerDryRuns(answer error) {
	w.WithWatch = interceptor.NewClient(w.WithWatch, interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, object client.Object, options ...client.CreateOption) error {
			if slices.Contains(options, client.CreateOption(client.DryRunAll)) {
				return answer
			}
			return c.Create(ctx, object, options...)
		},
	})
}

func healthyWorld(t testing.TB) *world {
	w := newWorld(t)
	w.issueBootstrapToken()
	w.apply(w.openshift.WindowsMachineSet("win", 1))
	w.machine("win-a")
	w.create(
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace, Labels: map[string]string{names.MonitoringLabel: "true"}}},
		&corev1.Service{ObjectMeta: own(names.ExporterService)},
		&corev1.Secret{ObjectMeta: userData, Data: map[string][]byte{names.UserDataField: userdata.Script(configv1.AWSPlatformType, key)}},
		&admissionregistrationv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: names.Operator}},
	)
	w.answerDryRuns(errors.New(`admission webhook "a.windowsmachineconfig.openshift.io" denied the request`))
	return w
}

func (w *world) enableFIPS() {
	var configs mcfgv1.MachineConfigList
	require.NoError(w.t, w.List(w.t.Context(), &configs))
	alter(w, &configs.Items[0], func(config *mcfgv1.MachineConfig) { config.Spec.FIPS = true })
}

func (w *world) healthCheck(selector map[string]string, startup *metav1.Duration, notReady time.Duration, edits ...func(*machinev1beta1.MachineHealthCheckSpec)) {
	check := &machinev1beta1.MachineHealthCheck{
		ObjectMeta: metav1.ObjectMeta{Namespace: names.MachineAPINamespace, Name: "check"},
		Spec: machinev1beta1.MachineHealthCheckSpec{
			Selector: metav1.LabelSelector{MatchLabels: selector}, NodeStartupTimeout: startup,
			UnhealthyConditions: []machinev1beta1.UnhealthyCondition{{Type: corev1.NodeReady, Timeout: metav1.Duration{Duration: notReady}}},
		},
	}
	for _, edit := range edits {
		edit(&check.Spec)
	}
	w.create(check)
}

func selecting(key string, operator metav1.LabelSelectorOperator, values ...string) func(*machinev1beta1.MachineHealthCheckSpec) {
	return func(spec *machinev1beta1.MachineHealthCheckSpec) {
		spec.Selector.MatchExpressions = []metav1.LabelSelectorRequirement{{Key: key, Operator: operator, Values: values}}
	}
}

func TestDoctorNamesEachFaultWithItsFix(t *testing.T) {
	remove := func(object client.Object) func(*world) {
		return func(w *world) { require.NoError(w.t, w.Delete(w.t.Context(), object)) }
	}
	fleet := func(edit func(*record.Fleet)) func(*world) { return func(w *world) { w.setFleet(edit) } }
	justNow := func(r *record.Record) { r.ReasonSince = time.Now() }
	cluster := metav1.ObjectMeta{Name: "cluster"}
	workers := map[string]string{names.MachineRoleLabel: "worker"}
	for _, test := range []struct {
		name string
		// want matches the first result that is not OK.
		want  string
		spoil func(*world)
	}{
		{"healthy", "", func(*world) {}},
		{"no overlay", "FAIL cluster .*NoHybridOverlay", func(w *world) {
			alter(w, &operatorv1.Network{ObjectMeta: metav1.ObjectMeta{Name: "cluster"}}, func(n *operatorv1.Network) { n.Spec.DefaultNetwork.OVNKubernetesConfig = nil })
		}},
		{"upstream", "FAIL cluster .*is installed", func(w *world) { w.create(&appsv1.Deployment{ObjectMeta: own(names.Upstream)}) }},
		{"no leader", "FAIL operator .*no replica", remove(&coordinationv1.Lease{ObjectMeta: own(names.Operator)})},
		{"too old", "FAIL cluster .*4.17", func(w *world) { w.openshift.Version = "v1.29.14+abc" }},
		{"too new", "warn release .*v1.99.0", func(w *world) { w.release("v1.99.0", "v1.99.0") }},
		{"old payload", "FAIL versions .*operator:v10.22.1@sha256:3aacd956.* manifests/releases/4.22", func(w *world) { w.release("v1.35.2", "v1.34.1") }},
		{"FIPS cluster", "warn fips .*make dist FIPS=1", (*world).enableFIPS},
		{"FIPS cluster and build", "", func(w *world) {
			w.enableFIPS()
			w.setFleet(func(f *record.Fleet) { f.FIPS = true })
		}},
		{"oldest", "", func(w *world) { w.release("v1.30.0", "v1.30.0") }},
		{"hosted control plane", "FAIL cluster .*hosted control plane", func(w *world) {
			alter(w, &configv1.Infrastructure{ObjectMeta: cluster}, func(i *configv1.Infrastructure) { i.Status.ControlPlaneTopology = "External" })
		}},
		{"class E pods", "FAIL cluster The pod network 244.0.0.0/14 is in class E", func(w *world) {
			alter(w, &configv1.Network{ObjectMeta: cluster}, func(n *configv1.Network) {
				n.Spec.ClusterNetwork = []configv1.ClusterNetworkEntry{{CIDR: "fd01::/48"}, {CIDR: "244.0.0.0/14"}}
			})
		}},
		{"class E overlay", "FAIL cluster The hybrid .*class E", func(w *world) {
			alter(w, &operatorv1.Network{ObjectMeta: cluster}, func(n *operatorv1.Network) {
				n.Spec.DefaultNetwork.OVNKubernetesConfig.HybridOverlayConfig.HybridClusterNetwork[0].CIDR = "240.0.0.0/14"
			})
		}},
		{"one minor behind on 4.20", "FAIL versions .*blocks the cluster's next", func(w *world) { w.release("v1.33.5", "v1.32.1") }},
		{"one minor behind on 4.19", "warn versions .*one more minor", func(w *world) { w.release("v1.32.5", "v1.31.1") }},
		{"a Node behind on 4.18", "FAIL versions .*on node-1", func(w *world) {
			w.release("v1.31.5", "v1.31.1")
			w.setNode("node-1", func(s *corev1.NodeStatus) { s.NodeInfo.KubeletVersion = "v1.30.2" })
		}},
		{"list elsewhere", "warn placement .*belongs in win-ops.*-n default", func(w *world) {
			w.create(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: names.InstanceList}})
		}},
		{"misspelt key", "warn placement .*object-name", func(w *world) { w.create(&corev1.Secret{ObjectMeta: own("cloud-privatekey")}) }},
		{"paused Node", "warn placement node-1: .*oc winch pause", func(w *world) {
			alter(w, nodeNamed("node-1"), func(n *corev1.Node) { n.Annotations = map[string]string{names.Paused: ""} })
		}},
		{"paused MachineSet", "warn machinesets win: .*oc winch pause", func(w *world) {
			alter(w, &machinev1beta1.MachineSet{ObjectMeta: metav1.ObjectMeta{Namespace: names.MachineAPINamespace, Name: "win"}},
				func(set *machinev1beta1.MachineSet) { set.Annotations = map[string]string{names.Paused: ""} })
		}},
		{"unmanaged Node", "warn nodes .*node-2", func(w *world) { w.unmanagedNode() }},
		{"Node down", "warn nodes .*win-a", func(w *world) { w.setNode("node-1", notReady) }},
		{"paused", "warn operator .*paused", func(w *world) { w.ok("pause") }},
		{"no key", "FAIL key .*oc create secret .* -n win-ops", remove(&corev1.Secret{ObjectMeta: own(names.PrivateKeySecret)})},
		{"bad key", "FAIL key .*cannot be used", func(w *world) {
			alter(w, &corev1.Secret{ObjectMeta: own(names.PrivateKeySecret)}, func(s *corev1.Secret) { s.Data = nil })
		}},
		{"old key", "warn key .*held by behind", func(w *world) {
			w.create(&corev1.Secret{ObjectMeta: own(names.KeyringSecret), Data: map[string][]byte{"older.pem": nil}})
			w.machine("behind", func(r *record.Record) { r.Applied.Key = "older" })
		}},
		{"no user data", "FAIL user-data .*missing", remove(&corev1.Secret{ObjectMeta: userData})},
		{"edited user data", "FAIL user-data .*edited", func(w *world) {
			alter(w, &corev1.Secret{ObjectMeta: userData}, func(s *corev1.Secret) { s.Data[names.UserDataField] = append(s.Data[names.UserDataField], '#') })
		}},
		{"bad payload", "FAIL payload no kubelet", fleet(func(f *record.Fleet) { f.ProblemReason, f.ProblemMessage = "PayloadInvalid", "no kubelet" })},
		{"halt", "FAIL payload .*halted", fleet(func(f *record.Fleet) { f.AgentHalt = "The rollout is halted" })},
		{"webhooks fail open", "FAIL webhooks .*key, user data, list, Node, MachineSet", func(w *world) { w.answerDryRuns(nil) }},
		{"dry run forbidden", "warn webhooks .*forbidden", func(w *world) { w.answerDryRuns(errors.New("forbidden")) }},
		{"bad MachineSet", "FAIL machinesets win: .*os-id-case", func(w *world) {
			alter(w, &machinev1beta1.MachineSet{ObjectMeta: metav1.ObjectMeta{Namespace: names.MachineAPINamespace, Name: "win"}},
				func(set *machinev1beta1.MachineSet) { set.Spec.Template.Labels[names.OSIDLabel] = "windows" })
		}},
		{"bad entry", "FAIL list .*10.0.0.300", func(w *world) { w.list("10.0.0.300") }},
		{"booting", "warn hosts new", func(w *world) { w.machine("new", in(statemachine.Provisioning, reason.Unreachable, 0)) }},
		{"dead entry", "FAIL hosts dead", func(w *world) { w.listed("dead", in(statemachine.Provisioning, reason.Unreachable, 0)) }},
		{"endless drain", "FAIL hosts slow .*Draining", func(w *world) { w.machine("slow", in(statemachine.Configuring, reason.Draining, time.Hour)) }},
		{"long queue", "", func(w *world) {
			w.machine("next", in(statemachine.Configuring, reason.WaitingForSlot, time.Hour))
		}},
		{"drain after a long wait", "", func(w *world) {
			w.machine("next", in(statemachine.Configuring, reason.Draining, time.Hour), justNow)
		}},
		{"endless drain while others finish", "FAIL hosts slow", func(w *world) {
			w.machine("other", in(statemachine.Ready, reason.UpToDate, 0))
			w.machine("slow", in(statemachine.Configuring, reason.Draining, time.Hour), func(r *record.Record) { r.Disruption.Slot = true })
		}},
		{"stuck for no reason", "FAIL hosts mute", func(w *world) { w.machine("mute", in(statemachine.Configuring, "", time.Hour)) }},
		{"one minor behind", "warn versions", fleet(func(f *record.Fleet) { f.KubeletVersion = "v1.33.0" })},
		{"two minors behind", "FAIL versions", fleet(func(f *record.Fleet) { f.KubeletVersion = "v1.32.9+abc" })},
		{"default startup timeout", "FAIL health-checks .*nodeStartupTimeout is 10m", func(w *world) { w.healthCheck(workers, nil, time.Hour) }},
		{"short reboot timeout", "FAIL health-checks .*during a reboot", func(w *world) { w.healthCheck(nil, &metav1.Duration{}, 5*time.Minute) }},
		{"generous check", "", func(w *world) {
			w.healthCheck(workers, &metav1.Duration{Duration: 20 * time.Minute}, 10*time.Minute, selecting(names.DisruptedLabel, "DoesNotExist"))
		}},
		{"exclusion by value", "", func(w *world) {
			w.healthCheck(workers, &metav1.Duration{}, time.Hour, selecting(names.DisruptedLabel, "NotIn", "true"))
		}},
		{"no exclusion", `FAIL health-checks MachineHealthCheck check does not leave out .*"key":"spot".*disrupted","operator":"DoesNotExist"`, func(w *world) {
			w.healthCheck(workers, &metav1.Duration{}, time.Hour, selecting("spot", "DoesNotExist"))
		}},
		{"exclusion of another value", "FAIL health-checks .*does not leave out", func(w *world) {
			w.healthCheck(workers, &metav1.Duration{}, time.Hour, selecting(names.DisruptedLabel, "NotIn", "yes"))
		}},
		{"check for spot instances", "", func(w *world) {
			w.healthCheck(workers, &metav1.Duration{}, 0, func(spec *machinev1beta1.MachineHealthCheckSpec) { spec.UnhealthyConditions[0].Type = "Terminating" })
		}},
		{"Linux check", "", func(w *world) { w.healthCheck(map[string]string{names.MachineSetLabel: "linux"}, nil, time.Second) }},
		{"no exporter Service", "warn monitoring", remove(&corev1.Service{ObjectMeta: own(names.ExporterService)})},
	} {
		t.Run(test.name, func(t *testing.T) {
			w := healthyWorld(t)
			test.spoil(w)
			var out screen
			code := w.run(t.Context(), &out, &screen{}, "oc-winch", "doctor", "-o", "json")
			var results []doctor.Result
			require.NoError(t, json.Unmarshal([]byte(out.String()), &results))
			results = slices.DeleteFunc(results, func(r doctor.Result) bool { return r.Level == doctor.OK })
			if test.want == "" {
				assert.Empty(t, results)
				assert.Zero(t, code)
				return
			}
			require.NotEmpty(t, results)
			first := results[0]
			assert.Regexp(t, "^"+test.want, string(first.Level)+" "+first.Check+" "+first.Message+" "+first.Fix)
			assert.NotEmpty(t, first.Fix)
			assert.Equal(t, first.Level == doctor.Fail, code != 0)
		})
	}
}

func TestDoctorWorksBeforeWinchIsInstalled(t *testing.T) {
	w := newCluster(t, configv1.GCPPlatformType)
	w.issueBootstrapToken()
	assert.Contains(t, w.ok("doctor"), "Winch is not installed")
	assert.Regexp(t, `OpenShift 4.21 takes the payload image\s+registry.redhat.io/\S+:v10.21.1@sha256:057432b4`, w.ok("doctor"))
	require.NoError(t, w.Delete(t.Context(), &operatorv1.Network{ObjectMeta: metav1.ObjectMeta{Name: "cluster"}}))
	assert.Contains(t, w.fails("doctor"), "Fix: ")
}

func TestDoctorSaysWhereItLookedForWinch(t *testing.T) {
	_, out := newWorld(t).winch("doctor", "-n", "mistyped")
	assert.Contains(t, out, "Winch is not installed in mistyped")
}

func TestDoctorVouchesForNoHostThatItCannotSee(t *testing.T) {
	w := healthyWorld(t)
	w.create(&corev1.Secret{ObjectMeta: own(names.KeyringSecret), Data: map[string][]byte{"older.pem": nil}})
	w.failReadsOf(names.FleetConfigMap, errForbidden)
	out := w.fails("doctor")
	for _, check := range []string{"payload", "hosts", "versions"} {
		assert.Regexp(t, "FAIL +"+check+" +Cannot check", out)
	}
	assert.NotContains(t, out, "No host holds the old key")
}

func (w *world) release(server, kubelet string) {
	w.openshift.Version = server
	w.setFleet(func(f *record.Fleet) { f.KubeletVersion = kubelet })
}

func TestDoctorReportsASharedCauseOnce(t *testing.T) {
	for why, spoil := range map[reason.Reason]func(*world){
		reason.ListMissing: func(*world) {},
		reason.Paused:      func(w *world) { w.ok("pause") },
		reason.RolloutHalted: func(w *world) {
			w.setFleet(func(f *record.Fleet) { f.Halts = []record.Halt{{Shared: true, Message: "the cause"}} })
		},
		reason.PayloadInvalid: func(w *world) {
			w.setFleet(func(f *record.Fleet) { f.ProblemReason, f.ProblemMessage = "PayloadInvalid", "the cause" })
		},
	} {
		w := healthyWorld(t)
		for _, name := range []string{"a", "b", "c"} {
			w.listed(name, in(statemachine.Ready, why, time.Hour), func(r *record.Record) { r.Message = "the cause" })
		}
		spoil(w)
		_, out := w.winch("doctor")
		assert.Equal(t, 1, strings.Count(out, "the cause")+strings.Count(out, "The fleet is paused"), out)
		assert.Regexp(t, `hosts +3 of 4 `, out)
	}
	w := healthyWorld(t)
	w.apply(w.openshift.WindowsMachineSet("more", 1))
	require.NoError(t, w.Delete(t.Context(), &corev1.Secret{ObjectMeta: userData}))
	assert.Equal(t, 1, strings.Count(w.fails("doctor"), "[user-data-missing]"))
}

func TestDoctorNeverAdvisesThePlainManifests(t *testing.T) {
	w := newCluster(t, configv1.AWSPlatformType)
	w.openshift.Version = "v1.31.4"
	_, report := w.winch("doctor")
	assert.Contains(t, report, "`oc apply -k manifests/releases/4.18`")

	w = healthyWorld(t)
	require.NoError(t, w.Delete(t.Context(), &corev1.Service{ObjectMeta: own(names.ExporterService)}))
	assert.Contains(t, w.ok("doctor"), "`oc apply -n win-ops -f manifests/base/monitoring.yaml -l name=windows-exporter`")
}
