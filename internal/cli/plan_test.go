package cli

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/names"
)

func poolFile(name, spec string) string {
	return fmt.Sprintf("---\napiVersion: windowsmachineconfig.openshift.io/v1alpha1\nkind: WindowsPool\nmetadata: {name: %s}\nspec: {%s}\n", name, spec)
}

// pool adds a pool with hosts, named after it, that have proved the revision "old".
func (w *world) pool(name, spec string, hosts int) {
	w.apply([]byte(poolFile(name, spec)))
	services := hostspec.Fingerprints{"kubelet": "old"}
	for i := range hosts {
		machine := w.machine(fmt.Sprint(name, "-", i+1), func(r *record.Record) {
			r.Revision, r.Services, r.Membership.Name = "old", services, name
		})
		alter(w, machine, func(machine *machinev1beta1.Machine) { machine.Labels[names.PoolLabel] = name })
		alter(w, nodeNamed(fmt.Sprint("node-", w.hosts)), func(node *corev1.Node) { node.Labels[names.PoolLabel] = name })
	}
	w.setFleet(func(fleet *record.Fleet) {
		if fleet.Pools == nil {
			fleet.Pools = map[string]record.Pool{}
		}
		fleet.Revision, fleet.Services, fleet.Proved, fleet.Defaults.MaxUnavailable = "old", services, "old", "1"
		fleet.Pools[name] = record.Pool{Revision: "old", Proved: "old", Services: services}
	})
}

func (w *world) newRevision() {
	w.setFleet(func(fleet *record.Fleet) {
		fleet.Revision, fleet.Services = "new", hostspec.Fingerprints{"kubelet": "new"}
	})
}

func (w *world) plan(args ...string) (view planView, rounds map[string]int) {
	require.NoError(w.t, json.Unmarshal(w.stdout(append([]string{"plan", "-o", "json"}, args...)...), &view))
	rounds = map[string]int{}
	for _, step := range view.Steps {
		rounds[step.Host] = step.Round
	}
	return view, rounds
}

func TestPlanFollowsTheTrialTheOrderAndTheBudgets(t *testing.T) {
	w := newWorld(t)
	w.pool("ci", "", 2)
	w.pool("web", "rollout: {maxUnavailable: 2, after: [ci], soak: 1h}", 3)
	assert.Equal(t, "No joined host is to change.\n", w.ok("plan"))

	shop := metav1.ObjectMeta{Namespace: "shop", Name: "cart", Labels: map[string]string{"app": "cart"}}
	w.create(&corev1.Pod{ObjectMeta: shop, Spec: corev1.PodSpec{NodeName: "node-1"}, Status: corev1.PodStatus{Phase: corev1.PodRunning}},
		&policyv1.PodDisruptionBudget{ObjectMeta: shop, Spec: policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: shop.Labels}}})
	w.newRevision()
	view, rounds := w.plan()
	assert.Equal(t, map[string]int{"ci-2": 1, "ci-1": 2, "web-1": 3, "web-2": 3, "web-3": 4}, rounds)
	assert.Equal(t, []string{"shop/cart"}, view.Steps[1].BlockedBy)
	assert.WithinDuration(t, time.Now().Add(time.Hour), view.Steps[2].NotBefore, time.Minute)
	assert.Contains(t, w.ok("plan"), "Winch will drain 3 nodes of the pool web, 2 at a time, from ")

	w.stdin = poolFile("ci", "rollout: {paused: true}")
	assert.Contains(t, w.ok("plan", "-f", "-"), "Held: web-1, web-2, web-3: The pool ci takes this change first, and it is paused.")
}

func TestPlanGivesTheTrialToAPoolThatCanStartNow(t *testing.T) {
	w := newWorld(t)
	opens := time.Now().UTC().Add(3 * time.Hour).Truncate(time.Hour)
	w.pool("a", fmt.Sprintf("rollout: {window: {schedule: '0 %d * * *', duration: 1h}}", opens.Hour()), 1)
	w.pool("b", "", 1)
	w.newRevision()
	view, rounds := w.plan()
	assert.Equal(t, map[string]int{"b-1": 1, "a-1": 2}, rounds)
	assert.Equal(t, opens, view.Steps[1].NotBefore.UTC())
}

func TestAProposedPoolIsJudgedAsApplyWould(t *testing.T) {
	w := newWorld(t)
	w.pool("web", "", 4)
	w.stdin = poolFile("web", "labels: {a: b}")
	assert.Regexp(t, `(?s)web-4 +web +no +now +labels and taints.*No node will be drained`, w.ok("plan", "-f", "-"))

	w.stdin = poolFile("web", "kubelet: {maxPods: 60}, rollout: {maxUnavailable: 50%}")
	_, rounds := w.plan("-f", "-")
	assert.Equal(t, map[string]int{"web-1": 1, "web-2": 2, "web-3": 2, "web-4": 3}, rounds)
	assert.Contains(t, w.ok("validate", "-f", "-"), "Winch will drain 4 nodes of the pool web, 2 at a time, starting now")

	w.stdin = poolFile("web", "kubelet: {maxPods: 0}")
	assert.Contains(t, w.fails("plan", "-f", "-"), "[pool-value]")
	w.stdin = poolFile("a", "rollout: {after: [b]}") + poolFile("b", "rollout: {after: [a]}, kubelet: {cgroupsPerQOS: true}")
	assert.Regexp(t, `(?s)pool-kubelet-unsupported.*pool-circle`, w.fails("validate", "--offline", "-f", "-"))
}

func TestWaitKnowsOfAPoolThatTheOperatorHasYetToSee(t *testing.T) {
	w := newWorld(t)
	w.pool("web", "kubelet: {maxPods: 60}", 1)
	assert.Contains(t, w.fails("wait", "--timeout", "0"), "web-1: pending: restart kubelet")
}

func TestOnlyAPoolThatIsMissedCanBeForgotten(t *testing.T) {
	w := newWorld(t)
	w.pool("web", "rollout: {after: [ci]}", 1)
	assert.Contains(t, w.fails("forget", "--pool", "web"), "delete it first")
	assert.Contains(t, w.fails("forget", "--pool", "typo"), "no host misses")
	assert.Contains(t, w.fails("forget", "--pool", "default"), "no host misses")
	w.ok("forget", "--pool", " CI ")
	assert.Equal(t, "ci", w.annotations(&corev1.ConfigMap{ObjectMeta: own(names.FleetConfigMap)})[names.ForgottenPools])
}

func TestAMachineSetTellsTheAutoscalerItsPoolAndDoctorSeesThatDrift(t *testing.T) {
	w := newWorld(t)
	w.create(w.linuxSet())
	generate := []string{"machineset", "win", "--image", "ami-0123456789abcdef0", "--pool", "web"}
	assert.Contains(t, w.fails(generate...), `there is no WindowsPool "web"`)
	w.pool("web", "labels: {tier: web}, taints: [{key: tier, effect: NoSchedule}]", 0)
	set := w.stdout(generate...)
	assert.Regexp(t, `(?s)labels: \S+tier=web.*taints: os=Windows:NoSchedule,tier:NoSchedule.*windowsmachineconfig.openshift.io/pool: web`, string(set))
	w.apply(set)
	_, out := w.winch("doctor")
	assert.NotContains(t, out, "is not what the pool web gives")

	require.NoError(t, w.Delete(t.Context(), w.decode([]byte(poolFile("web", "")))[0]))
	w.pool("web", "labels: {tier: shop}", 0)
	_, out = w.winch("doctor")
	assert.Contains(t, out, "is not what the pool web gives")
}
