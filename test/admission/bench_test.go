package admission

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/instances"
	"github.com/winch-operator/winch/internal/names"
)

// BenchmarkWebhooks times each handler over TLS, beside 500 Nodes and 200 MachineSets.
func BenchmarkWebhooks(b *testing.B) {
	w := newWorld(b)
	key, script := keyAndScript(b)
	objects := []client.Object{keySecret(key), userDataSecret(names.MachineAPINamespace, script)}
	for i := range 500 {
		worker := node(fmt.Sprint("worker-", i), "linux", nil)
		worker.Labels[corev1.LabelTopologyZone] = "us-central1-a"
		objects = append(objects, worker)
	}
	for i := range 200 {
		objects = append(objects, machineSet(b, "valid/gcp", fmt.Sprint("set-", i)))
	}
	for _, object := range objects {
		require.NoError(b, w.Create(ctx, object))
	}
	replica := w.startReplica(b, "")
	eventually(b, func(c *assert.CollectT) { w.handshake(c, replica) })
	transport := &http.Transport{TLSClientConfig: w.trust(b)}
	defer transport.CloseIdleConnections()

	longList := list("username=core")
	for i := range instances.MaxEntries - 1 {
		longList.Data[fmt.Sprintf("win%d.sandbox.test", i)] = "username=core"
	}
	for _, c := range []struct {
		name, path string
		object     client.Object
		allowed    bool
	}{
		{"valid MachineSet", "/machineset", machineSet(b, "valid/gcp", "new"), true},
		{"absent zone", "/machineset", machineSet(b, "invalid/gcp-zone-nonexistent", "new"), false},
		{"right user data", "/user-data", userDataSecret(names.MachineAPINamespace, script), true},
		{"wrong user data", "/user-data", userDataSecret(names.MachineAPINamespace, []byte("{}")), false},
		{"key", "/private-key", keySecret(key), true},
		{"one entry", "/instances", list("username=core"), true},
		{"1000 entries", "/instances", longList, true},
		{"Linux Node", "/node", node("new", "linux", map[string]string{names.PubKeyHash: ""}), false},
	} {
		review, err := json.Marshal(admissionv1.AdmissionReview{
			TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"},
			Request:  &admissionv1.AdmissionRequest{Operation: admissionv1.Create, Object: runtime.RawExtension{Object: c.object}},
		})
		require.NoError(b, err)
		b.Run(c.name, func(b *testing.B) {
			var times []time.Duration
			for b.Loop() {
				start := time.Now()
				answer := post(b, transport, "https://"+replica.String()+c.path, review)
				times = append(times, time.Since(start))
				require.Contains(b, answer, fmt.Sprintf(`"allowed":%t`, c.allowed))
			}
			slices.Sort(times)
			b.ReportMetric(times[len(times)/2].Seconds()*1000, "p50-ms")
			b.ReportMetric(times[len(times)*99/100].Seconds()*1000, "p99-ms")
		})
	}
}

func post(b *testing.B, transport http.RoundTripper, url string, body []byte) string {
	response, err := (&http.Client{Transport: transport}).Post(url, "application/json", bytes.NewReader(body))
	require.NoError(b, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(b, err)
	return string(answer)
}
