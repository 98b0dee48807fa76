package pool

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/winch-operator/winch/api/v1alpha1"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/rules/finding"
	"github.com/winch-operator/winch/internal/rules/finding/findingtest"
)

func parse(t *testing.T, name, spec string) *v1alpha1.WindowsPool {
	t.Helper()
	pool := &v1alpha1.WindowsPool{}
	require.NoError(t, yaml.Unmarshal(fmt.Appendf(nil, "{metadata: {name: %s}, spec: {%s}}", name, spec), pool))
	return pool
}

func script(text []byte) *corev1.Secret {
	return &corev1.Secret{Type: names.SetupSecretType, Data: map[string][]byte{"script.ps1": text}}
}

// cluster has the pool ci, which comes after web, and the Secrets join and opaque.
func cluster(t *testing.T) Cluster {
	return Cluster{Pools: Pools{"ci": parse(t, "ci", "rollout: {after: [web]}"), "test": parse(t, "test", "")}, Named: []string{"web"},
		Secret: func(name string) (*corev1.Secret, error) {
			if secret := map[string]*corev1.Secret{"join": script([]byte("exit 0")), "opaque": {}}[name]; secret != nil {
				return secret, nil
			}
			return nil, apierrors.NewNotFound(corev1.Resource("secrets"), name)
		}}
}

func TestEachFaultIsFoundOnceWithItsField(t *testing.T) {
	var examples finding.List
	found := func(findings finding.List, rule, field string, verdict finding.Verdict) {
		t.Helper()
		if assert.Len(t, findings, 1, "%s in %s", rule, field) {
			assert.Equal(t, []string{rule, field, string(verdict)}, []string{findings[0].Rule, findings[0].Field, string(findings[0].Verdict)})
			examples = append(examples, findings[0])
		}
	}
	for _, c := range []struct{ spec, rule, field string }{
		{"updates: {policy: restart}", "pool-update-policy", "spec.updates.policy"},
		{"lables: {a: b}", "pool-field", "spec.lables"},
		{"rollout: {maxunavailable: 2}", "pool-field", "spec.rollout.maxunavailable"},
		{"setup: [{name: a, secret: join, script: text}]", "pool-field", "spec.setup[0].script"},
		{"kubelet: {cpuManagerPolicy: static}", "pool-kubelet-unsupported", "spec.kubelet.cpuManagerPolicy"},
		{"kubelet: {clusterDNS: [10.0.0.1]}", "pool-kubelet-unsupported", "spec.kubelet.clusterDNS"},
		{"kubelet: {evictionHard: {nodefs.inodesFree: 5%}}", "pool-kubelet-unsupported", "spec.kubelet.evictionHard[nodefs.inodesFree]"},
		{"kubelet: {systemReserved: {pid: 100}}", "pool-kubelet-unsupported", "spec.kubelet.systemReserved[pid]"},
		{"kubelet: {systemReserved: {memory: 4GB}}", "pool-value", "spec.kubelet.systemReserved[memory]"},
		{"kubelet: {systemReserved: {cpu: 500}}", "pool-value", "spec.kubelet.systemReserved[cpu]"},
		{"kubelet: {kubeReserved: {memory: '1e999999999'}}", "pool-value", "spec.kubelet.kubeReserved[memory]"},
		{"kubelet: {maxPods: 0}", "pool-value", "spec.kubelet.maxPods"},
		{"kubelet: {containerLogMaxFiles: 1}", "pool-value", "spec.kubelet.containerLogMaxFiles"},
		{"rollout: {maxUnavailable: 0}", "pool-value", "spec.rollout.maxUnavailable"},
		{"rollout: {maxUnavailable: 101%}", "pool-value", "spec.rollout.maxUnavailable"},
		{"rollout: {soak: 2d}", "pool-value", "spec.rollout.soak"},
		{"kubelet: {imageGCHighThresholdPercent: 70}", "pool-contradiction", "spec.kubelet.imageGCHighThresholdPercent"},
		{"kubelet: {serializeImagePulls: true, maxParallelImagePulls: 2}", "pool-contradiction", "spec.kubelet.maxParallelImagePulls"},
		{"kubelet: {imageMaximumGCAge: 2m}", "pool-contradiction", "spec.kubelet.imageMaximumGCAge"},
		{"rollout: {window: {schedule: '0 2 * * SAT'}}", "pool-window", "spec.rollout.window.duration"},
		{"rollout: {window: {schedule: '0 2 30 2 *', duration: 1h}}", "pool-window", "spec.rollout.window.schedule"},
		{"rollout: {after: [ci]}", "pool-circle", "spec.rollout.after[0]"},
		{"rollout: {after: [web]}", "pool-circle", "spec.rollout.after[0]"},
		{"taints: [{key: tier, effect: NoExecute}]", "pool-taint-effect", "spec.taints[0].effect"},
		{"labels: {topology.kubernetes.io/zone: a}", "pool-label-reserved", "spec.labels[topology.kubernetes.io/zone]"},
		{"labels: {kubernetes.io/os: linux}", "pool-label-reserved", "spec.labels[kubernetes.io/os]"},
		{"labels: {windowsmachineconfig.openshift.io/pool: ci}", "pool-label-reserved", "spec.labels[windowsmachineconfig.openshift.io/pool]"},
		{"taints: [{key: os, effect: NoSchedule}]", "pool-label-reserved", "spec.taints[0].key"},
		{"labels: {tier: web tier}", "pool-label-syntax", "spec.labels[tier]"},
		{"images: ['https://example.com/base']", "pool-image", "spec.images[0]"},
		{"images: [base, ' base']", "pool-duplicate", "spec.images[1]"},
		{"images: [" + strings.Repeat("a,", maxImages+1) + "]", "pool-too-many", "spec.images"},
		{"setup: [{name: Join Domain, secret: join}]", "pool-name", "spec.setup[0].name"},
		{"setup: [{name: a, secret: opaque}]", "setup-secret-type", "spec.setup[0].secret"},
	} {
		found(cluster(t).Check(parse(t, "web", c.spec)), c.rule, c.field, finding.Deny)
	}
	found(Check(parse(t, "web", "setup: [{name: a, secret: cloud-private-key}]")), "setup-secret-type", "spec.setup[0].secret", finding.Deny)
	found(Secret(script(bytes.Repeat([]byte("#"), maxScriptBytes+1))), "setup-script", "data[script.ps1]", finding.Deny)
	found(Secret(script([]byte("\r\n"))), "setup-script", "data[script.ps1]", finding.Deny)
	assert.Empty(t, Secret(script(bytes.Repeat([]byte("#"), maxScriptBytes))))

	for _, c := range []struct{ spec, rule, field string }{
		{"rollout: {after: [tset]}", "pool-missing", "spec.rollout.after[0]"},
		{"setup: [{name: a, secret: absent}]", "pool-secret-missing", "spec.setup[0].secret"},
		{"imagePullSecrets: [{name: opaque}]", "pool-no-effect", "spec.imagePullSecrets"},
		{"imagePullTimeout: 20m", "pool-pull-timeout", "spec.imagePullTimeout"},
	} {
		found(cluster(t).Check(parse(t, "web", c.spec)), c.rule, c.field, finding.Warn)
	}
	found(cluster(t).Check(parse(t, "spare", "")), "pool-unused", "metadata.name", finding.Warn)
	found(cluster(t).Pools.CheckList(&corev1.ConfigMap{Data: map[string]string{"10.0.0.1": "username=a pool=gone", "10.0.0.2": "username=a\r\nPool = CI "}}),
		"pool-missing", "data[10.0.0.1]", finding.Warn)
	extra := script([]byte("exit 0"))
	extra.Data["password"] = nil
	found(Secret(extra), "setup-extra-key", "data", finding.Warn)

	pools, set := Pools{"web": parse(t, "web", "labels: {tier: web}")}, webSet()
	found(pools.CheckSet(set), "pool-autoscaler", "metadata.annotations["+names.CapacityLabels+"]", finding.Warn)
	set.Spec.Template.Spec.Labels = map[string]string{"tier": "db"}
	found(pools.CheckSet(set), "pool-label-conflict", "spec.template.spec.metadata.labels[tier]", finding.Warn)
	findingtest.Documented(t, "pool", append(examples, LabelOnNode(LabelField, "web"), SecretElsewhere("default", "ops")))
}

func webSet() *machinev1beta1.MachineSet {
	return &machinev1beta1.MachineSet{ObjectMeta: metav1.ObjectMeta{
		Labels: map[string]string{names.PoolLabel: "web"}, Annotations: map[string]string{names.CapacityLabels: "kubernetes.io/os=windows"},
	}}
}

func TestASoundPoolDrawsNothingHoweverItIsTyped(t *testing.T) {
	assert.Empty(t, cluster(t).Check(parse(t, "web", `
labels: {node-role.kubernetes.io/web: "", node-restriction.kubernetes.io/pci: "true"}, taints: [{key: tier, value: web, effect: PreferNoSchedule}],
kubelet: {maxPods: 60, systemReserved: {memory: " 4 Gi", cpu: 1}, evictionHard: {memory.available: 5 %}},
images: [" registry.example.com/shop/base:2022 "], imagePullSecrets: [{name: opaque}], setup: [{name: join, secret: join, timeout: 1H}],
rollout: {maxUnavailable: "25 %", window: {schedule: " CRON_TZ=Europe/Berlin  0 2 * * sat", duration: 4h}, after: [" Test", default], soak: 30m}`)))
}

func TestTheManualsExampleIsSound(t *testing.T) {
	page, err := os.ReadFile("../../../docs/pools.md")
	require.NoError(t, err)
	var pool v1alpha1.WindowsPool
	require.NoError(t, yaml.UnmarshalStrict(regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(page)[1], &pool))
	assert.NotEmpty(t, pool.Spec.Setup)
	assert.Empty(t, Check(&pool))
}

func TestAnUpdateIsRefusedOnlyForWhatItIntroduces(t *testing.T) {
	stored := parse(t, "web", "taints: [{key: a, effect: NoExecute}]")
	assert.Empty(t, CheckChange(stored, parse(t, "web", "taints: [{key: a, effect: NoExecute}], rollout: {paused: true}"), cluster(t)).With(finding.Deny))
	assert.Len(t, CheckChange(stored, parse(t, "web", "taints: [{key: b, effect: NoExecute}]"), cluster(t)).With(finding.Deny), 1)
}

func TestAPastedScriptIsNeverQuoted(t *testing.T) {
	findings := cluster(t).Check(parse(t, "web", "setup: [{name: a, secret: 'echo hunter2', script: 'echo hunter2'}]"))
	assert.Len(t, findings, 2)
	assert.NotContains(t, fmt.Sprint(findings.Strings()), "hunter2")
}

func TestTheAutoscalerIsToldThePoolUntilThatChanges(t *testing.T) {
	pools, set := Pools{"web": parse(t, "web", "labels: {tier: web}, taints: [{key: tier, value: web, effect: NoSchedule}]")}, webSet()
	TellAutoscaler(set, pools["web"])
	assert.Equal(t, map[string]string{
		"capacity.cluster-autoscaler.kubernetes.io/labels": "kubernetes.io/os=windows,tier=web,windowsmachineconfig.openshift.io/pool=web",
		"capacity.cluster-autoscaler.kubernetes.io/taints": "tier=web:NoSchedule",
	}, set.Annotations)
	assert.Empty(t, pools.CheckSet(set))
	assert.Len(t, Pools{"web": parse(t, "web", "")}.CheckSet(set), 2)
}
