package poolspec

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

	"github.com/winch-operator/winch/api/v1alpha1"
	"github.com/winch-operator/winch/internal/host/ledger"
	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
	rules "github.com/winch-operator/winch/internal/rules/pool"
)

var common = ledger.Common{Revision: "shared", Services: hostspec.Fingerprints{"kubelet": "1"}, Defaults: ledger.Policy{MaxUnavailable: intstr.FromInt32(3)}}

// web gives sources with the pool web, and the setup Secrets a and b.
func web(t *testing.T, spec string) Sources {
	t.Helper()
	pool := &v1alpha1.WindowsPool{}
	require.NoError(t, yaml.Unmarshal(fmt.Appendf(nil, "{metadata: {name: web}, spec: {%s}}", spec), pool))
	script := func(text string) *corev1.Secret {
		return &corev1.Secret{Data: map[string][]byte{names.SetupScriptField: []byte(text)}}
	}
	return Sources{Objects: rules.Pools{"web": pool}, Secrets: map[string]*corev1.Secret{"a": script("exit 0"), "b": script("exit 3010")}}
}

func goalOf(t *testing.T, spec string) ledger.PoolGoal {
	t.Helper()
	return web(t, spec).Resolve(false).Goals(common)["web"]
}

func TestOnlyWhatCanBreakANodeMakesARevision(t *testing.T) {
	for _, spec := range []string{
		"", "labels: {a: b}, taints: [{key: a, effect: NoSchedule}], images: [base], rollout: {paused: true}",
		"kubelet: {maxPods: 250, systemReserved: {memory: 2048Mi, cpu: '0.5'}, runtimeRequestTimeout: 600s}",
	} {
		assert.Equal(t, "shared", goalOf(t, spec).Revision, spec)
	}
	assert.Equal(t, goalOf(t, "kubelet: {kubeReserved: {memory: 4Gi}}"), goalOf(t, "kubelet: {kubeReserved: {memory: ' 4096Mi'}}"))
}

func TestFingerprintsTellWhatAChangeDisrupts(t *testing.T) {
	const step = "setup: [{name: join, secret: a}]"
	for _, c := range []struct {
		from, to string
		want     []string
	}{
		{"", "kubelet: {maxPods: 60}", []string{"restart kubelet"}},
		{"kubelet: {maxPods: 60}", "", []string{"restart kubelet"}},
		{"", step, []string{"run the setup step join"}},
		{step, "setup: [{name: join, secret: b}]", []string{"run the setup step join"}},
		{step, "setup: [{name: join, secret: a, timeout: 1h}]", nil},
		{step, "", nil},
	} {
		from, to := goalOf(t, c.from), goalOf(t, c.to)
		assert.NotEqual(t, from.Revision, to.Revision)
		assert.Equal(t, c.want, hostspec.Describe(from.Services.Disruptions(to.Services)), "from {%s} to {%s}", c.from, c.to)
	}
}

func TestAPoolThatCannotBeAppliedHasNoRevision(t *testing.T) {
	for spec, why := range map[string]reason.Reason{
		"taints: [{key: a, effect: NoExecute}]": reason.PoolInvalid, "setup: [{name: join, secret: absent}]": reason.SetupScriptMissing,
	} {
		goal := goalOf(t, spec)
		assert.Equal(t, why, goal.Problem.Reason)
		assert.Empty(t, goal.Revision)
	}
}

func TestAPoolIsMissingUntilItIsForgotten(t *testing.T) {
	sources := web(t, "rollout: {after: [ci]}")
	assert.Empty(t, sources.Resolve(false).For("default").Problem)
	pools := sources.Resolve(true)
	assert.Equal(t, reason.PoolMissing, pools.For("default").Problem.Reason)
	assert.Equal(t, reason.PoolMissing, pools.For("ci").Problem.Reason)
	assert.Equal(t, ledger.Policy{MaxUnavailable: intstr.FromInt32(3), After: []string{"ci"}}, pools.Goals(common)["web"].Policy)

	sources.Forgotten = []string{"ci", "default", "web"}
	pools = sources.Resolve(true)
	assert.Equal(t, &Pool{Name: "default", Spec: &v1alpha1.WindowsPoolSpec{}}, pools.For("ci"))
	assert.Equal(t, "web", pools.For("web").Name)
	assert.Empty(t, pools.Goals(common)["web"].After)
}

func TestAPoolChangesOnlyItsOwnLabelsAndTaints(t *testing.T) {
	theirs := corev1.Taint{Key: "tier", Effect: corev1.TaintEffectPreferNoSchedule}
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"owner": "me", "size": "machine"}}, Spec: corev1.NodeSpec{Taints: []corev1.Taint{theirs}}}
	fixed := map[string]string{"size": "machine"}
	var claimed record.Membership
	mark := func(pool *Pool) {
		claimed = pool.Claim(claimed, node, fixed)
		pool.Mark(node, claimed)
		assert.True(t, pool.Marked(node, claimed, fixed))
	}
	first := web(t, "labels: {tier: web, size: pool}, taints: [{key: tier, value: web, effect: NoSchedule}]").Resolve(false)
	for _, pool := range []*Pool{first.For("web"), first.For("missing"), web(t, "typo: 1").Resolve(false).For("web")} {
		mark(pool)
		assert.Equal(t, map[string]string{"owner": "me", "size": "machine", "tier": "web", names.PoolLabel: "web"}, node.Labels)
		assert.Equal(t, []corev1.Taint{theirs, {Key: "tier", Value: "web", Effect: corev1.TaintEffectNoSchedule}}, node.Spec.Taints)
	}
	people := record.Marks{Labels: node.Labels, Taints: node.Spec.Taints}.Without(claimed)
	assert.Equal(t, record.Marks{Labels: map[string]string{"owner": "me", "size": "machine"}, Taints: []corev1.Taint{theirs}}, people)

	mark(first.For("default"))
	assert.Equal(t, map[string]string{"owner": "me", "size": "machine", names.PoolLabel: "default"}, node.Labels)
	assert.Equal(t, []corev1.Taint{theirs}, node.Spec.Taints)

	// Once it has gone from the Node, the key is anybody's.
	mark(first.For("default"))
	node.Labels["tier"] = "mine"
	mark(first.For("default"))
	assert.Equal(t, "mine", node.Labels["tier"])
}

func TestAnInvalidPoolHoldsDrainsAndOneThatLacksAScriptDoesNot(t *testing.T) {
	for spec, want := range map[string]reason.Reason{"typo: 1": reason.PoolInvalid, "setup: [{name: join, secret: absent}]": ""} {
		l, host := ledger.New(), record.Key{Name: "a"}
		l.Load(record.Fleet{}, map[record.Key]ledger.Member{host: {Pool: "web", Joined: true, Open: true}})
		l.SetGoal(ledger.Goal{Pools: web(t, spec).Resolve(false).Goals(ledger.Common{})}, time.Now())
		assert.Equal(t, want, l.Ask(host, "", time.Now()).Slot.Reason, spec)
	}
}

func TestAListedHostStaysAWorkerWhenItsPoolDropsTheRole(t *testing.T) {
	for byoh, stays := range map[string]bool{"true": true, "": false} {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{names.BYOHLabel: byoh}}}
		var claimed record.Membership
		mark := func(spec string) (worker bool) {
			pool := web(t, spec).Resolve(false).For("web")
			claimed = pool.Claim(claimed, node, nil)
			pool.Mark(node, claimed)
			_, worker = node.Labels[names.WorkerLabel]
			return worker
		}
		assert.True(t, mark("labels: {"+names.WorkerLabel+": ''}"))
		assert.Contains(t, record.Marks{Labels: node.Labels}.Without(claimed).Labels, names.WorkerLabel, "the pool may drop it while the Node is deleted")
		assert.Equal(t, stays, mark("labels: {tier: web}"))
	}
}
