package webhooks

import (
	"context"
	"strings"
	"testing"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/rules/finding"
	"github.com/winch-operator/winch/internal/rules/finding/findingtest"
)

func TestOneRefusalHoldsEveryFindingAndEachIsCounted(t *testing.T) {
	set := machineSet("invalid/gcp-zone-nonexistent")
	set.Name = "1.a"
	counter := verdicts.WithLabelValues("machineset", "gcp-zone-absent", "deny")
	before := testutil.ToFloat64(counter)

	response := onGCP().ask("/machineset", creation(set))
	requireDenied(t, response, `value.zone: "us-central1-d": does not exist; use one of us-central1-a, us-central1-b, us-central1-c, us-central1-f.`)
	requireDenied(t, response, "\n- metadata.name: ")
	require.Len(t, response.Warnings, 1)
	assert.Contains(t, response.Warnings[0], "[user-data-missing]")
	assert.Equal(t, before+1, testutil.ToFloat64(counter))
}

func TestOnlyANodeOrAnInstanceProvesThatAZoneExists(t *testing.T) {
	request := creation(machineSet("invalid/gcp-linux-zone-nonexistent"))
	const zone = "us-central1-d"
	machine := &machinev1beta1.Machine{ObjectMeta: metav1.ObjectMeta{
		Namespace: names.MachineAPINamespace, Name: "m", Labels: map[string]string{"machine.openshift.io/zone": zone},
	}}
	requireDenied(t, onGCP(machine).ask("/machineset", request), zone)

	machine.Spec.ProviderID = new("gce://project/us-central1-d/m")
	requireSilent(t, onGCP(machine).ask("/machineset", request))

	worker := node("linux", nil)
	worker.Labels[corev1.LabelTopologyZone] = zone
	requireSilent(t, onGCP(worker).ask("/machineset", request))
}

func TestAMachineSetBeingDeletedMayChangeInAnyWay(t *testing.T) {
	stored := machineSet("valid/gcp")
	stored.DeletionTimestamp = new(metav1.Now())
	requireSilent(t, onGCP().ask("/machineset", update(stored, machineSet("invalid/gcp-zone-nonexistent"))))
}

func TestAFailedLookupWarnsAndAdmits(t *testing.T) {
	blind := validator{namespace: namespace, cache: readerOf(), live: readerOf()}
	requireWarned(t, blind.ask("/machineset", creation(machineSet("invalid/gcp-zone-nonexistent"))), "[not-checked]")
	requireWarned(t, blind.ask("/user-data", creation(userDataSecret("junk"))), "[not-checked]")
	findingtest.Documented(t, "unchecked", finding.List{finding.Unchecked("spec.template", context.DeadlineExceeded)})
}

func TestEveryRuleIsInTheManual(t *testing.T) {
	page := findingtest.Page(t)
	for _, rule := range finding.Rules() {
		assert.True(t, strings.Contains(page, "| `"+rule.Name+"` |"), "%s has no example", rule.Name)
	}
}

// fuzz requires of any input that it causes no panic, and that storing it again unchanged is admitted.
func fuzz(f *testing.F, path string, seeds ...client.Object) {
	for _, seed := range seeds {
		f.Add(creation(seeds[0]).Object.Raw, creation(seed).Object.Raw)
	}
	f.Add([]byte("null"), []byte(`{"metadata":[]}`))
	j := onGCP(keySecret(currentKey), listedHost("win1", "10.0.0.1", "win1"))
	f.Fuzz(func(t *testing.T, stored, object []byte) {
		var request admission.Request
		request.OldObject.Raw, request.Object.Raw = stored, object
		for _, request.Operation = range []admissionv1.Operation{admissionv1.Create, admissionv1.Update} {
			j.ask(path, request)
		}
		request.OldObject.Raw = object
		require.True(t, j.ask(path, request).Allowed)
	})
}

func FuzzMachineSet(f *testing.F) {
	fuzz(f, "/machineset", machineSet("exported/gcp-preemptible"), machineSet("invalid/gcp-zone-nonexistent"), machineSet("valid/aws"))
}

func FuzzUserData(f *testing.F) {
	fuzz(f, "/user-data", userDataSecret(scriptFor(currentKey)), userDataSecret(scriptFor(otherKey)), userDataSecret("{}"))
}

func FuzzPrivateKey(f *testing.F) {
	fuzz(f, "/private-key", keySecret(currentKey), keySecret(weakKey), keySecret("not a key"))
}

func FuzzInstances(f *testing.F) {
	fuzz(f, "/instances", list(map[string]string{"win1": login}), list(map[string]string{"A": "username", "a.": login}))
}

func FuzzNode(f *testing.F) {
	fuzz(f, "/node", node("linux", nil), node("linux", map[string]string{names.PubKeyHash: "x"}))
}
