package admission

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/host/instances"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/test/bench/figure"
)

// BenchmarkWebhooks times each handler over TLS, beside 500 Nodes and 200 MachineSets. It is one run: use -benchtime 1x.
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
	// The API server takes 256 KiB of annotations, and 1 MiB of data in a Secret.
	note, bulk := map[string]string{"example.com/note": strings.Repeat("x", 250<<10)}, bytes.Repeat([]byte("x"), 1<<20)
	largeSet, largeNode := machineSet(b, "valid/gcp", "new"), node("new", "linux", maps.Clone(note))
	largeSet.SetAnnotations(note)
	largeNode.Annotations[names.PubKeyHash] = ""

	const usual, large = false, true
	for _, c := range []struct {
		name, path     string
		object         client.Object
		allowed, large bool
	}{
		{"valid MachineSet", "/machineset", machineSet(b, "valid/gcp", "new"), true, usual},
		{"absent zone", "/machineset", machineSet(b, "invalid/gcp-zone-nonexistent", "new"), false, usual},
		{"right user data", "/user-data", userDataSecret(names.MachineAPINamespace, script), true, usual},
		{"wrong user data", "/user-data", userDataSecret(names.MachineAPINamespace, []byte("{}")), false, usual},
		{"Ed25519 key", "/private-key", keySecret(key), true, usual},
		{"RSA key of 3072 bits", "/private-key", keySecret(rsaKey(b, 3072)), true, large},
		{"one entry", "/instances", list("username=core"), true, usual},
		{"Linux Node", "/node", node("new", "linux", map[string]string{names.PubKeyHash: ""}), false, usual},
		{"MachineSet of 250 KiB", "/machineset", largeSet, true, large},
		{"user data of 1 MiB", "/user-data", userDataSecret(names.MachineAPINamespace, bulk), false, large},
		{"RSA key of 4096 bits", "/private-key", keySecret(rsaKey(b, 4096)), true, large},
		{"key of 1 MiB", "/private-key", keySecret(bulk), false, large},
		{"1000 entries", "/instances", longList, true, large},
		{"Linux Node of 250 KiB", "/node", largeNode, false, large},
	} {
		review, err := json.Marshal(admissionv1.AdmissionReview{
			TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"},
			Request:  &admissionv1.AdmissionRequest{Operation: admissionv1.Create, Object: runtime.RawExtension{Object: c.object}},
		})
		require.NoError(b, err)
		times := make([]time.Duration, 2000)
		if c.large {
			times = times[:100]
		}
		for i := range times {
			start := time.Now()
			answer := post(b, transport, "https://"+replica.String()+c.path, review)
			times[i] = time.Since(start)
			require.Contains(b, answer, fmt.Sprintf(`"allowed":%t`, c.allowed))
		}
		slices.Sort(times)
		if c.large {
			figure.Of("Admission, "+c.name+", median", times[len(times)/2].Seconds()*1000, "ms").Show()
		} else {
			figure.Of("Admission, "+c.name+", p99", times[len(times)*99/100].Seconds()*1000, "ms").AtMost(b, 5)
		}
	}
}

// rsaKey is in the form that ssh-keygen writes, which is the slowest to check.
func rsaKey(b *testing.B, bits int) []byte {
	key, err := rsa.GenerateKey(rand.Reader, bits)
	require.NoError(b, err)
	block, err := ssh.MarshalPrivateKey(key, "")
	require.NoError(b, err)
	return pem.EncodeToMemory(block)
}

func post(b *testing.B, transport http.RoundTripper, url string, body []byte) string {
	response, err := (&http.Client{Transport: transport}).Post(url, "application/json", bytes.NewReader(body))
	require.NoError(b, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(b, err)
	return string(answer)
}
