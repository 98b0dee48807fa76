package e2e

import (
	"crypto/tls"
	"fmt"
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/tlsprobe"
)

func TestWinchFitsIntoOpenShift(t *testing.T) {
	w := newWorld(t, sandbox.Options{})
	hosts := w.joinFleet(1)

	w.step("the namespace admits only restricted pods, and the probe was one", func(w world) {
		_, err := w.Kubectl(w.t.Context(), nil, "run", "lax", "--image=pause", "--dry-run=server", "-n", sandbox.Namespace)
		require.ErrorContains(w.t, err, `violates PodSecurity "restricted`)
		requests, err := w.Audit()
		w.must(err)
		require.True(w.t, slices.ContainsFunc(requests, func(r sandbox.Request) bool {
			return r.User.Name == sandbox.OperatorUser && r.Verb == "create" && r.Object.Resource == "pods" && r.Response.Code == 201
		}))
	})

	w.step("the TLS profile governs the listeners with no restart, and reaches hosts", func(w world) {
		pid := w.Operator.PID()
		accepted := func(want ...string) {
			for _, listener := range []netip.AddrPort{w.Operator.WebhookAddress, w.Operator.MetricsAddress} {
				w.await(fmt.Sprint(listener, " to accept just ", want), func() error { return tlsprobe.Expect(listener.String(), want...) })
			}
		}
		set := func(profile string) {
			w.kubectl("patch", "apiserver", "cluster", "--type=json", "-p", `[{"op":"add","path":"/spec/tlsSecurityProfile","value":`+profile+`}]`)
		}
		accepted("1.2 CBC", "1.2 AES128", "1.2 AES256", "1.3")
		set(`{"type":"Old","old":{}}`)
		accepted("1.1", "1.2 CBC", "1.2 AES128", "1.2 AES256", "1.3")
		set(`{"type":"Intermediate","intermediate":{}}`)
		accepted("1.2 AES128", "1.2 AES256", "1.3")
		w.awaitFile(`C:\k\kubelet.conf`, tls.CipherSuiteName(tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256), true, hosts...)
		set(`{"type":"Custom","custom":{"minTLSVersion":"VersionTLS12","ciphers":["ECDHE-ECDSA-AES256-GCM-SHA384","ECDHE-RSA-AES256-GCM-SHA384"]}}`)
		accepted("1.2 AES256", "1.3")
		set(`{"type":"Modern","modern":{}}`)
		accepted("1.3")
		w.awaitFile(`C:\k\kubelet.conf`, "VersionTLS13", true, hosts...)
		w.awaitFile(`C:\k\tls\windows-exporter-webconfig.yaml`, "min_version: TLS13", true, hosts...)
		w.awaitSettled(1)

		w.kubectl("delete", "apiserver", "cluster")
		w.awaitMessage(hosts[0], `APIServer "cluster" is missing`)
		accepted("1.3")
		w.apply(`{"apiVersion":"config.openshift.io/v1","kind":"APIServer","metadata":{"name":"cluster"},"spec":{"tlsSecurityProfile":{"type":"Modern","modern":{}}}}`)
		w.awaitSettled(1)
		require.Equal(w.t, pid, w.Operator.PID())
	})

	w.step("a real Prometheus scrapes the operator, and an alert fires", func(w world) { checkPrometheus(w, hosts[0]) })
}
