package snapshot

import (
	"bytes"
	"compress/gzip"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/winch-operator/winch/internal/kube/scheme"
	"github.com/winch-operator/winch/internal/reason"
)

// objects is a working cluster, one object a line.
const objects = `
{apiVersion: config.openshift.io/v1, kind: Infrastructure, metadata: {name: cluster}, status: {apiServerInternalURI: "https://api-int.example:6443/", platformStatus: {type: Azure}}}
{apiVersion: config.openshift.io/v1, kind: Network, metadata: {name: cluster}, spec: {networkType: OVNKubernetes, serviceNetwork: ["fd02::/112", 172.30.0.0/16]}}
{apiVersion: operator.openshift.io/v1, kind: Network, metadata: {name: cluster}, spec: {defaultNetwork: {ovnKubernetesConfig: {hybridOverlayConfig: {hybridOverlayVXLANPort: 9898, hybridClusterNetwork: [{cidr: 10.132.0.0/14}]}}}}}
{apiVersion: config.openshift.io/v1, kind: Proxy, metadata: {name: cluster}, status: {httpProxy: "http://u:hunter2@p.example", noProxy: ".example.com, 10.0.0.0/16\n"}}
{apiVersion: config.openshift.io/v1, kind: ImageTagMirrorSet, metadata: {name: a}, spec: {imageTagMirrors: [{source: s.example, mirrors: [z.example, a.example]}, {source: void.example, mirrorSourcePolicy: NeverContactSource}]}}
{apiVersion: machineconfiguration.openshift.io/v1, kind: MachineConfigPool, metadata: {name: worker}, spec: {configuration: {name: rendered-worker-1}}}
{apiVersion: machineconfiguration.openshift.io/v1, kind: MachineConfig, metadata: {name: rendered-worker-x-2}, spec: {config: {}}}
{apiVersion: machineconfiguration.openshift.io/v1, kind: MachineConfig, metadata: {name: rendered-worker-1}, spec: {config: {ignition: {version: 3.99.0}, novel: 1, storage: {files: [{path: /other, contents: null}, {path: /etc/kubernetes/cloud.conf, contents: {compression: null, source: "data:,a%20b"}}]}, systemd: {units: [{name: crio.service, contents: null}, {name: kubelet.service, contents: "ExecStartPre=x --cloud-provider=no\r\nExecStart=/kubelet \\\r\n --cloud-provider=external \\\n\\\n# --cloud-provider=no\n --cloud-config '/etc/kubernetes/cloud.conf'"}]}}}}
{apiVersion: machineconfiguration.openshift.io/v1, kind: ControllerConfig, metadata: {name: machine-config-controller}, spec: {infra: null, dns: null, proxy: null, network: null, additionalTrustBundle: null, kubeAPIServerServingCAData: Y2E=}}
{apiVersion: v1, kind: Secret, metadata: {name: node-bootstrapper-token, namespace: openshift-machine-config-operator}, data: {token: dG9rZW4K, ca.crt: Y2E=}}
{apiVersion: v1, kind: Secret, metadata: {name: pull-secret, namespace: openshift-config}, data: {.dockerconfigjson: e30=}}
`

// read takes a snapshot of trimmed objects, after replacing each old text with its new one.
func read(t *testing.T, oldNew ...string) (Snapshot, error) {
	scheme := scheme.New()
	builder := fake.NewClientBuilder().WithScheme(scheme)
	for line := range strings.Lines(strings.NewReplacer(oldNew...).Replace(objects[1:])) {
		object, _, err := serializer.NewCodecFactory(scheme).UniversalDeserializer().Decode([]byte("---\n"+line), nil, nil)
		require.NoError(t, err)
		Trim(object)
		builder.WithRuntimeObjects(object)
	}
	return Read(t.Context(), builder.Build(), "win-ops")
}

func TestNullsUnknownFieldsAndWhatIsNotIssuedYetStopNothing(t *testing.T) {
	snapshot, err := read(t)
	require.NoError(t, err)
	assert.Equal(t, Snapshot{
		Platform: "Azure", APIServer: "api-int.example:6443", ServiceCIDR: netip.MustParsePrefix("172.30.0.0/16"), VXLANPort: 9898,
		Proxy:     Proxy{HTTP: "http://u:hunter2@p.example", Except: ".example.com,10.0.0.0/16"},
		Cloud:     Cloud{Provider: "external", Config: []byte("a b")},
		Bootstrap: Token{Bearer: "token", CA: []byte("ca")}, KubeletCA: []byte("ca"),
		Trust:   Trust{Incomplete: true},
		Mirrors: []MirrorRule{{Source: "s.example", Mirrors: []string{"z.example", "a.example"}, ByTag: true}},
		Logins:  map[string]string{},
	}, snapshot)
}

func gzipped(text string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write([]byte(text))
	_ = writer.Close()
	return fmt.Sprintf(`compression: gzip, source: "data:;base64,%s"`, base64.StdEncoding.EncodeToString(packed.Bytes()))
}

const plainSource = `compression: null, source: "data:,a%20b"`

func TestCompressedIgnitionFilesAreUnpacked(t *testing.T) {
	snapshot, err := read(t, plainSource, gzipped("packed"))
	require.NoError(t, err)
	assert.Equal(t, "packed", string(snapshot.Cloud.Config))
}

func TestAnUnusableClusterIsAProblemThatNamesTheCause(t *testing.T) {
	for want, change := range map[string][]string{
		"platformStatus.type":        {"{type: Azure}", "null"},
		"apiServerInternalURI":       {"api-int.example", "${NODE_NAME}"},
		"need OVNKubernetes":         {"OVNKubernetes", "OpenShiftSDN"},
		"IPv4 range":                 {"172.30.0.0/16", "172.30.0.0/30"},
		"hybrid overlay is off":      {"[{cidr: 10.132.0.0/14}]", "null"},
		"a UDP port":                 {"9898", "70000"},
		"control character":          {"p.example", `p\0`},
		"MachineConfigPool":          {"{name: worker}", "{name: infra}"},
		"no kubelet.service":         {"kubelet.service", "other.service"},
		"not a plain name":           {"=external", "=${NODE_IP}"},
		"not a data URL":             {"data:,a%20b", "hunter2"},
		"over the limit of 256 KiB":  {plainSource, gzipped(strings.Repeat("x", MaxIgnitionFileSize+1))},
		"kubeAPIServerServingCAData": {"CAData: Y2E=", "CAData: null"},
		"node-bootstrapper-token":    {"token: dG9rZW4K,", ""},
		"not a Docker configuration": {"e30=", "aHVudGVyMg=="},
	} {
		_, err := read(t, change...)
		var problem *Problem
		require.ErrorAs(t, err, &problem, want)
		assert.Contains(t, problem.Message, want)
		assert.NotContains(t, problem.Message, "hunter2")
		assert.Equal(t, strings.Contains(problem.Message, "overlay"), problem.Reason == reason.NoHybridOverlay, want)
	}
}

func TestARegistrysAuthorityIsTrustedWithoutAProxy(t *testing.T) {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	root, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, public, private)
	require.NoError(t, err)
	var bundle []byte
	for _, der := range [][]byte{[]byte("junk"), root, root} {
		bundle = append(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})...)
	}
	snapshot, err := read(t, "httpProxy", "unknown",
		"infra: null", "imageRegistryBundleUserData: [{file: m, data: "+base64.StdEncoding.EncodeToString(bundle)+"}]")
	require.NoError(t, err)
	assert.Equal(t, Trust{Roots: [][]byte{root}}, snapshot.Trust)
}

const pullSecretSample = `{"auths": {"https://A.example/v1/": {"auth": "dTpwCg=="}, "b.example/team/": {"username": "u", "password": "p"}, "c.example": null}}`

func TestLoginsAreReadAsPeopleWriteThem(t *testing.T) {
	logins, err := parseLogins([]byte(pullSecretSample))
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"a.example": "dTpw", "b.example/team": "dTpw"}, logins)
}

func FuzzLoginsAreOnlyBase64(f *testing.F) {
	f.Add([]byte(pullSecretSample))
	f.Fuzz(func(t *testing.T, text []byte) {
		logins, _ := parseLogins(text)
		for _, login := range logins {
			assert.Regexp(t, `^[A-Za-z0-9+/=]+$`, login)
		}
	})
}

func FuzzTrimmingIgnitionLosesNothingInUse(f *testing.F) {
	f.Add([]byte(`{"storage":{"files":[{"path":"/etc/kubernetes/cloud.conf","contents":{"source":"data:,a"}}]},` +
		`"systemd":{"units":[{"name":"kubelet.service","contents":"ExecStart=k --cloud-config=c"}]}}`))
	f.Fuzz(func(t *testing.T, raw []byte) {
		want, wantErr := parseCloud(raw)
		got, gotErr := parseCloud(trimIgnition(raw))
		assert.Equal(t, want, got)
		assert.Equal(t, wantErr, gotErr)
	})
}
