package snapshot_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	certutil "k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/kube/scheme"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/internal/registries"
	"github.com/winch-operator/winch/internal/spec/render"
	"github.com/winch-operator/winch/internal/spec/snapshot"
)

// objects is a working cluster, one object a line.
const objects = `
{apiVersion: config.openshift.io/v1, kind: Infrastructure, metadata: {name: cluster}, status: {apiServerInternalURI: "https://api-int.example:6443/", platformStatus: {type: Azure}}}
{apiVersion: config.openshift.io/v1, kind: Network, metadata: {name: cluster}, spec: {networkType: OVNKubernetes, serviceNetwork: ["fd02::/112", 172.30.0.0/16]}}
{apiVersion: operator.openshift.io/v1, kind: Network, metadata: {name: cluster}, spec: {defaultNetwork: {ovnKubernetesConfig: {hybridOverlayConfig: {hybridOverlayVXLANPort: 9898, hybridClusterNetwork: [{cidr: 10.132.0.0/14}]}}}}}
{apiVersion: config.openshift.io/v1, kind: Proxy, metadata: {name: cluster}, spec: {httpProxy: "http://u:hunter2@p.example"}, status: {httpProxy: "http://u:hunter2@p.example", noProxy: ".example.com, 10.0.0.0/16\n"}}
{apiVersion: config.openshift.io/v1, kind: APIServer, metadata: {name: cluster}}
{apiVersion: config.openshift.io/v1, kind: ImageTagMirrorSet, metadata: {name: a}, spec: {imageTagMirrors: [{source: s.example, mirrors: [z.example, a.example]}, {source: void.example, mirrorSourcePolicy: NeverContactSource}]}}
{apiVersion: config.openshift.io/v1, kind: ImageDigestMirrorSet, metadata: {name: a}, spec: {imageDigestMirrors: [{source: s.example, mirrors: [new.example]}]}}
{apiVersion: operator.openshift.io/v1alpha1, kind: ImageContentSourcePolicy, metadata: {name: a}, spec: {repositoryDigestMirrors: [{source: s.example, mirrors: [old.example, new.example]}]}}
{apiVersion: config.openshift.io/v1, kind: Image, metadata: {name: cluster}, spec: {registrySources: {insecureRegistries: [z.example], blockedRegistries: [b.example]}}}
{apiVersion: machineconfiguration.openshift.io/v1, kind: MachineConfigPool, metadata: {name: worker}, spec: {configuration: {name: rendered-worker-1}}}
{apiVersion: machineconfiguration.openshift.io/v1, kind: MachineConfig, metadata: {name: rendered-worker-x-2}, spec: {config: {}}}
{apiVersion: machineconfiguration.openshift.io/v1, kind: MachineConfig, metadata: {name: rendered-worker-1}, spec: {config: {ignition: {version: 3.99.0}, novel: 1, storage: {files: [{path: /other, contents: null}, {path: /etc/kubernetes/cloud.conf, contents: {compression: null, source: "data:,a%20b"}}]}, systemd: {units: [{name: crio.service, contents: null}, {name: kubelet.service, contents: "ExecStartPre=x --cloud-provider=no\r\nExecStart=/kubelet \\\r\n --cloud-provider=external \\\n\\\n# --cloud-provider=no\n --cloud-config '/etc/kubernetes/cloud.conf'"}]}}}}
{apiVersion: machineconfiguration.openshift.io/v1, kind: ControllerConfig, metadata: {name: machine-config-controller}, spec: {infra: null, dns: null, proxy: null, network: null, additionalTrustBundle: null, kubeAPIServerServingCAData: $CA}}
{apiVersion: v1, kind: Secret, metadata: {name: node-bootstrapper-token, namespace: openshift-machine-config-operator}, data: {token: dG9rZW4K, ca.crt: $CA}}
{apiVersion: v1, kind: Secret, metadata: {name: pull-secret, namespace: openshift-config}, data: {.dockerconfigjson: eyJhdXRocyI6e319}}
{apiVersion: v1, kind: ConfigMap, metadata: {name: trusted-ca, namespace: win-ops, labels: {config.openshift.io/inject-trusted-cabundle: "true"}}, data: {ca-bundle.crt: $PEM}}
{apiVersion: v1, kind: Secret, metadata: {name: $EXPORTER, namespace: win-ops}, data: {tls.crt: $CA, tls.key: $KEY}}
{apiVersion: v1, kind: Secret, metadata: {name: $AZURE, namespace: win-ops}, data: {token: YXp1cmU=, ca.crt: $CA}}
`

var (
	authority, authorityKey, _ = certutil.GenerateSelfSignedCertKey("localhost", nil, nil)
	encode                     = base64.StdEncoding.EncodeToString
	kinds                      = scheme.New()
)

// garbage is "hunter2 hunter2" in base64.
const garbage = "aHVudGVyMiBodW50ZXIy"

// readFrom takes a snapshot of trimmed objects.
func readFrom(t *testing.T, objects string) snapshot.Snapshot {
	objects = strings.NewReplacer("$CA", encode(authority), "$KEY", encode(authorityKey), "$PEM", strconv.Quote(string(authority)),
		"$EXPORTER", names.ExporterTLSSecret, "$AZURE", names.AzureNodeManager).Replace(objects)
	builder := fake.NewClientBuilder().WithScheme(kinds)
	for line := range strings.Lines(strings.TrimSpace(objects)) {
		object, _, err := serializer.NewCodecFactory(kinds).UniversalDeserializer().Decode([]byte("---\n"+line), nil, nil)
		require.NoError(t, err)
		snapshot.Trim(object)
		builder.WithRuntimeObjects(object)
	}
	cluster, err := snapshot.Read(t.Context(), builder.Build(), "win-ops")
	require.NoError(t, err)
	return cluster
}

// read takes a snapshot after replacing each old text with its new one.
func read(t *testing.T, oldNew ...string) snapshot.Snapshot {
	return readFrom(t, strings.NewReplacer(oldNew...).Replace(objects))
}

func TestNullsAndUnknownFieldsStopNothing(t *testing.T) {
	cluster := read(t)
	assert.Empty(t, cluster.Problems)
	assert.True(t, cluster.CanJoin())
	assert.Equal(t, &snapshot.Settings{
		Platform: "Azure", APIServer: "api-int.example:6443", ServiceCIDR: netip.MustParsePrefix("172.30.0.0/16"), VXLANPort: 9898,
		Proxy: snapshot.Proxy{HTTP: "http://u:hunter2@p.example", Except: ".example.com,10.0.0.0/16"},
		Cloud: snapshot.Cloud{Provider: "external", Config: []byte("a b")},
	}, cluster.Settings)
	assert.Equal(t, &snapshot.Token{Bearer: "token", CA: authority}, cluster.Bootstrap)
	assert.NotEmpty(t, cluster.Images.Digest)
	assert.Equal(t, &snapshot.Images{Digest: cluster.Images.Digest, Rules: &registries.Rules{
		Sources:  map[string]registries.Source{"s.example": {ByDigest: []string{"old.example", "new.example"}, ByTag: []string{"z.example", "a.example"}}},
		Insecure: []string{"z.example"}, Blocked: []string{"b.example"}, Logins: map[string]registries.Login{},
	}}, cluster.Images)
	assert.Empty(t, render.Live(cluster).KeepFiles)
}

func TestSettingsSurviveBeingStored(t *testing.T) {
	providers := encode([]byte(`{apiVersion: kubelet.config.k8s.io/v1, kind: CredentialProviderConfig, providers: [{name: ecr, defaultCacheDuration: 12h}]}`))
	settings := read(t, "/other, contents: null", `/etc/kubernetes/credential-providers/ecr-credential-provider.yaml, contents: {source: "data:;base64,`+providers+`"}`).Settings
	require.NotEmpty(t, settings.Cloud.CredentialProviders.Providers)
	stored, err := json.Marshal(settings)
	require.NoError(t, err)
	var loaded *snapshot.Settings
	require.NoError(t, json.Unmarshal(stored, &loaded))
	assert.Equal(t, settings, loaded)
}

func TestOnlyAFailingReaderIsAnError(t *testing.T) {
	reader := fake.NewClientBuilder().WithScheme(kinds).Build()
	cluster, err := snapshot.Read(t.Context(), reader, "win-ops")
	require.NoError(t, err)
	assert.Empty(t, render.Live(cluster).Files)
	_, err = snapshot.Platform(t.Context(), reader)
	require.ErrorIs(t, err, snapshot.ErrNoPlatform)

	_, err = snapshot.Read(t.Context(), interceptor.NewClient(reader, interceptor.Funcs{
		Get: func(context.Context, client.WithWatch, client.ObjectKey, client.Object, ...client.GetOption) error {
			return assert.AnError
		},
	}), "win-ops")
	assert.ErrorIs(t, err, assert.AnError)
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
	assert.Equal(t, "packed", string(read(t, plainSource, gzipped("packed")).Settings.Cloud.Config))
}

// garbling is an edit of an input, with what the problem then says and the files that hosts keep, if not the input's.
type garbling struct {
	old, new, says string
	kept           []string
}

var inputs = []struct {
	// line picks the object, and name is what a problem calls it.
	line, name string
	// settings and join say what is lost with it, and kept which files hosts then keep.
	settings, join bool
	kept           []string
	// quiet says in which states the input is no problem. It is "off" for one that a cluster empties to switch it off.
	quiet   []string
	garbled []garbling
}{
	{line: "kind: Infrastructure", name: "Infrastructure", settings: true, join: true, kept: []string{"bootstrap-kubeconfig", "cloud-node-manager-kubeconfig"}, garbled: []garbling{
		{old: "{type: Azure}", new: "null", says: "platformStatus.type"},
		{old: "api-int.example", new: "${NODE_NAME}", says: "apiServerInternalURI"},
	}},
	{line: "config.openshift.io/v1, kind: Network", name: "network.config", settings: true, garbled: []garbling{
		{old: "OVNKubernetes", new: "OpenShiftSDN", says: "need OVNKubernetes"},
		{old: "172.30.0.0/16", new: "172.30.0.0/30", says: "IPv4 range"},
	}},
	{line: "operator.openshift.io/v1, kind: Network", name: "network.operator", settings: true, garbled: []garbling{
		{old: "[{cidr: 10.132.0.0/14}]", new: "null", says: "hybrid overlay is off"},
		{old: "9898", new: "70000", says: "a UDP port"},
	}},
	{line: "kind: Proxy", name: "Proxy", settings: true, kept: []string{"ca-bundle.crt"}, quiet: []string{"off"}, garbled: []garbling{
		{old: "p.example", new: `p\0`, says: "control character"},
		{old: "http://", new: "", says: "not a URL"},
		{old: "@p.example", new: "@", says: "not a URL"},
		{old: "status:", new: "lost:", says: "does not confirm"},
	}},
	{line: "kind: MachineConfigPool", name: "MachineConfig", settings: true, garbled: []garbling{{old: "worker-1", new: "worker-0", says: "missing"}}},
	{line: "{name: rendered-worker-1}, spec", name: "rendered-worker-1", settings: true, garbled: []garbling{
		{old: "kubelet.service", new: "other.service", says: "no kubelet.service"},
		{old: "=external", new: "=${NODE_IP}", says: "not a plain name"},
		{old: "data:,a%20b", new: "hunter2", says: "not a data URL"},
		{old: plainSource, new: gzipped(strings.Repeat("x", snapshot.MaxIgnitionFileSize+1)), says: "over the limit of 256 KiB"},
	}},
	{line: "kind: ControllerConfig", name: "machine-config-controller", join: true, kept: []string{"kubelet-ca.crt", "ca-bundle.crt"}, garbled: []garbling{
		{old: "$CA", new: garbage, says: "kubeAPIServerServingCAData", kept: []string{"kubelet-ca.crt"}},
		{old: "additionalTrustBundle: null", new: "additionalTrustBundle: " + garbage, says: "additionalTrustBundle", kept: []string{"ca-bundle.crt"}},
		{old: "infra: null", new: "imageRegistryBundleUserData: [{file: m.example, data: " + garbage + "}]", says: "m.example", kept: []string{"ca-bundle.crt"}},
	}},
	{line: "node-bootstrapper-token", name: "node-bootstrapper-token", join: true, kept: []string{"bootstrap-ca.crt", "bootstrap-kubeconfig"}, garbled: []garbling{
		{old: "dG9rZW4K", new: "IAo=", says: "token is empty"},
		{old: "dG9rZW4K", new: garbage, says: "garbled"},
		{old: "$CA", new: garbage, says: "ca.crt"},
	}},
	{line: "kind: Image,", name: "image.config", join: true, kept: []string{"hosts.toml", "registry-rules.json"}, quiet: []string{"off"}, garbled: []garbling{
		{old: "insecureRegistries", new: "allowedRegistries", says: "has both"},
	}},
	{line: "name: pull-secret", name: "pull-secret", join: true, kept: []string{"hosts.toml", "registry-rules.json"}, garbled: []garbling{
		{old: "eyJhdXRocyI6e319", new: garbage, says: "not a Docker configuration"},
		{old: "eyJhdXRocyI6e319", new: "e30=", says: "not a Docker configuration"},
		{old: "eyJhdXRocyI6e319", new: garbledLogin("z.example"), says: `"z.example"`},
	}},
	{line: "name: trusted-ca", name: "trusted-ca", kept: []string{"ca-bundle.crt"}, garbled: []garbling{
		{old: "$PEM", new: "hunter2", says: "no certificate"},
		{old: `"true"}}, data`, new: `"false"}}, lost`, says: "oc label --overwrite configmap"},
	}},
	{line: "$EXPORTER", name: names.ExporterTLSSecret, kept: []string{"tls.crt", "tls.key"}, quiet: []string{"deleted"}, garbled: []garbling{
		{old: "$KEY", new: garbage, says: "oc delete secret"},
	}},
	{line: "$AZURE", name: names.AzureNodeManager, kept: []string{"cloud-node-manager-kubeconfig"}, quiet: []string{"deleted", "emptied"}, garbled: []garbling{
		{old: "$CA", new: garbage, says: "oc delete secret"},
	}},
}

// garbledLogin is a pull secret in which someone has not encoded a login.
func garbledLogin(registry string) string {
	return base64.StdEncoding.EncodeToString(fmt.Appendf(nil, `{"auths": {%q: {"auth": "user:hunter2"}}}`, registry))
}

func TestAGarbledLoginThatNoMirrorUsesStopsNothing(t *testing.T) {
	assert.Empty(t, read(t, "eyJhdXRocyI6e319", garbledLogin("s.example")).Problems)
}

func TestABrokenInputIsNamedAndHoldsBackOnlyWhatDependsOnIt(t *testing.T) {
	sound := render.Live(read(t))
	lines := strings.Split(objects, "\n")
	for _, input := range inputs {
		line := lines[slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, input.line) })]
		cases := map[string]garbling{"deleted": {old: line + "\n", says: "missing"}}
		if !slices.Contains(input.quiet, "off") {
			cases["emptied"] = garbling{old: line, new: strings.NewReplacer("}, spec:", "}, lost:", "}, status:", "}, gone:", "}, data:", "}, lost:").Replace(line)}
		}
		for i, edit := range input.garbled {
			require.Contains(t, line, edit.old)
			edit.old, edit.new = line, strings.ReplaceAll(line, edit.old, edit.new)
			cases[fmt.Sprint("garbled ", i)] = edit
		}
		for state, edit := range cases {
			t.Run(input.name+" "+state, func(t *testing.T) {
				cluster := read(t, edit.old, edit.new)
				kept := input.kept
				if edit.kept != nil {
					kept = edit.kept
				}
				assert.Equal(t, input.settings, cluster.Settings == nil, "the settings are lost")
				assert.Equal(t, input.join && !slices.Equal(kept, []string{"ca-bundle.crt"}), !cluster.CanJoin(), "joins are held")
				assert.True(t, cluster.Platform == "Azure" || input.name == "Infrastructure")
				requireKept(t, sound, render.Live(cluster), kept)
				if slices.Contains(input.quiet, state) {
					require.Empty(t, cluster.Problems)
					return
				}
				require.Len(t, cluster.Problems, 1)
				problem := cluster.Problems[0]
				assert.Contains(t, problem.Message, input.name)
				assert.Contains(t, problem.Message, edit.says)
				assert.NotContains(t, problem.Message, "hunter2")
				assert.Equal(t, strings.Contains(problem.Message, "overlay"), problem.Reason == reason.NoHybridOverlay)
			})
		}
	}
}

// requireKept checks that hosts keep the files of these names, and get every other as it was.
func requireKept(t *testing.T, sound, live hostspec.Live, names []string) {
	var kept []string
	var delivered []hostspec.File
	for _, file := range sound.Files {
		if slices.Contains(names, file.Path[strings.LastIndex(file.Path, `\`)+1:]) {
			path, _, _ := strings.Cut(file.Path, `\registries\`)
			if path != file.Path {
				path += `\registries`
			}
			kept = append(kept, path)
		} else {
			delivered = append(delivered, file)
		}
	}
	require.ElementsMatch(t, slices.Compact(kept), live.KeepFiles)
	require.Equal(t, delivered, live.Files)
	require.Equal(t, slices.Contains(names, "ca-bundle.crt"), live.KeepRoots)
}

func TestAClusterWithoutAProxyNeedsNoInjectedBundle(t *testing.T) {
	cluster := read(t, "httpProxy", "unknown", "name: trusted-ca", "name: other")
	assert.Empty(t, cluster.Problems)
	assert.False(t, cluster.Settings.Proxy.On())
	assert.Zero(t, cluster.Trust)
}

func TestARegistrysAuthorityIsTrustedWithoutAProxy(t *testing.T) {
	root, _ := pem.Decode(authority)
	var bundle []byte
	for _, der := range [][]byte{[]byte("junk"), root.Bytes, root.Bytes} {
		bundle = append(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})...)
	}
	cluster := read(t, "httpProxy", "unknown", "infra: null", "imageRegistryBundleUserData: [{file: m, data: "+encode(bundle)+"}]")
	assert.Equal(t, snapshot.Trust{Roots: [][]byte{root.Bytes}}, cluster.Trust)
}
