package render

import (
	"flag"
	"io"
	"net/netip"
	"slices"
	"strings"
	"testing"

	configv1 "github.com/openshift/api/config/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	kubeletv1 "k8s.io/kubelet/config/v1"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/registries"
	"github.com/winch-operator/winch/internal/spec/payload/payloadtest"
	"github.com/winch-operator/winch/internal/spec/snapshot"
)

const release = "v1.36.2"

func snapshotOn(platform configv1.PlatformType) snapshot.Snapshot {
	settings := &snapshot.Settings{
		Platform: platform, APIServer: "api-int.example:6443", ServiceCIDR: netip.MustParsePrefix("10.96.0.0/12"),
		Cloud: snapshot.Cloud{CredentialProviders: kubeletv1.CredentialProviderConfig{
			Providers: []kubeletv1.CredentialProvider{{Name: "linux-only"}, {Name: "ecr-credential-provider"}},
		}},
	}
	return snapshot.Snapshot{
		Settings: settings, Platform: platform, APIServer: settings.APIServer, Images: &snapshot.Images{Rules: &registries.Rules{}},
		Bootstrap: &snapshot.Token{Bearer: "token", CA: []byte("api CA")}, KubeletCA: []byte("kubelet CA"),
	}
}

func parseOptions(args ...string) (Options, error) {
	var options Options
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	options.Bind(flags)
	err := flags.Parse(args)
	return options, err
}

func specOf(t *testing.T, cluster snapshot.Snapshot, kubeletVersion string) hostspec.Spec {
	options, err := parseOptions()
	require.NoError(t, err)
	core, err := Core(*cluster.Settings, payloadtest.Load(t, payloadtest.Files(kubeletVersion)), options)
	require.NoError(t, err)
	return hostspec.Spec{Core: core, Live: Live(cluster)}
}

func filesOf(spec hostspec.Spec) map[string]string {
	files := map[string]string{}
	for _, file := range slices.Concat(spec.Core.Files, spec.Live.Files) {
		files[file.Path] = string(file.Content)
	}
	return files
}

func commandOf(spec hostspec.Spec, name string) string {
	for _, service := range spec.Core.Services {
		if service.Name == name {
			return strings.Join(service.Command, " ")
		}
	}
	return ""
}

func TestEachPlatformGetsItsOwnNameAndPrograms(t *testing.T) {
	for platform, source := range map[configv1.PlatformType]hostspec.NameSource{
		"AWS": "AWSMetadata", "GCP": "GCPMetadata", "VSphere": "FQDN", "Azure": "ComputerName", "Nutanix": "ComputerName", "None": "ComputerName",
	} {
		spec := specOf(t, snapshotOn(platform), release)
		files := filesOf(spec)
		assert.Equal(t, spec, specOf(t, snapshotOn(platform), release))
		assert.Equal(t, source, spec.Core.NodeName)
		assert.Contains(t, commandOf(spec, "kubelet"), "--hostname-override="+hostspec.NodeName)
		assert.Equal(t, platform == "Azure", commandOf(spec, "cloud-node-manager") != "")
		_, hasECR := files[`C:\k\ecr-credential-provider.exe`]
		assert.Equal(t, platform == "AWS", hasECR)
		assert.Equal(t, hasECR, strings.Contains(files[credentialProvidersPath], "name: ecr-credential-provider.exe"))
		assert.NotContains(t, files[credentialProvidersPath], "linux-only")

		var earlier []string
		for _, service := range spec.Core.Services {
			assert.Subset(t, earlier, service.DependsOn)
			earlier = append(earlier, service.Name)
			for _, path := range service.Reads {
				_, delivered := files[path]
				assert.True(t, delivered || slices.Contains(spec.Live.KeepFiles, path), path)
			}
		}
	}
}

func TestNoPlatformGetsAScriptOrAServiceThatRunsThroughAShell(t *testing.T) {
	for _, platform := range []configv1.PlatformType{"AWS", "Azure", "GCP", "VSphere", "Nutanix", "None"} {
		spec := specOf(t, snapshotOn(platform), release)
		files := filesOf(spec)
		for path := range files {
			assert.NotRegexp(t, `(?i)\.(ps1|psm1|cmd|bat|vbs)$`, path)
		}
		for _, service := range spec.Core.Services {
			assert.Contains(t, files, service.Command[0], "a service runs a program of the payload")
			assert.NotRegexp(t, `(?i)powershell|pwsh|cmd\.exe`, commandOf(spec, service.Name))
		}
	}
}

func TestAPlatformsProgramIsMissedOnlyThere(t *testing.T) {
	files := payloadtest.Files(release)
	delete(files, "azure-cloud-node-manager.exe")
	_, err := Core(*snapshotOn("AWS").Settings, payloadtest.Load(t, files), Options{})
	require.NoError(t, err)
	_, err = Core(*snapshotOn("Azure").Settings, payloadtest.Load(t, files), Options{})
	assert.ErrorContains(t, err, "lacks azure-cloud-node-manager.exe")
}

func TestRotationsAndMirrorsLeaveTheCoreAloneAndWhatIsNotIssuedIsKept(t *testing.T) {
	cluster := snapshotOn("Azure")
	cluster.Trust.Incomplete = true
	before := specOf(t, cluster, release)
	assert.True(t, before.Live.KeepRoots)
	assert.ElementsMatch(t, []string{trustBundlePath, exporterCertificatePath, exporterKeyPath, azureKubeconfigPath}, before.Live.KeepFiles)

	cluster.KubeletCA, cluster.Bootstrap = []byte("rotated\r\n"), &snapshot.Token{Bearer: "new", CA: []byte("new")}
	cluster.Trust, cluster.Images = snapshot.Trust{Roots: [][]byte{{1}}}, &snapshot.Images{Rules: mirrorCases()}
	cluster.Exporter, cluster.AzureNodeManager = &snapshot.KeyPair{Key: []byte("key")}, &snapshot.Token{Bearer: "azure"}
	after := specOf(t, cluster, release)
	assert.Equal(t, before.Core, after.Core)
	assert.Empty(t, after.Live.KeepFiles)
	assert.Equal(t, "rotated\r\n", filesOf(after)[`C:\k\kubelet-ca.crt`])
}

func TestTheProxyKeepsItsCommasAndReachesOnlyWhoNeedsIt(t *testing.T) {
	cluster := snapshotOn("AWS")
	cluster.Settings.Proxy = snapshot.Proxy{HTTPS: "http://proxy.example", Except: ".example.com,10.0.0.0/16"}
	for _, service := range specOf(t, cluster, release).Core.Services {
		var want []string
		if service.Name == "containerd" || service.Name == "kubelet" {
			want = []string{"HTTPS_PROXY=http://proxy.example", "NO_PROXY=.example.com,10.0.0.0/16"}
		}
		assert.Equal(t, want, service.Environment, service.Name)
	}
}

func TestTheNetworkFollowsTheClusterAndTheOverlayCanRenewItsCertificate(t *testing.T) {
	cluster := snapshotOn("VSphere")
	cluster.Settings.VXLANPort = 9898
	spec := specOf(t, cluster, release)
	assert.Contains(t, commandOf(spec, "hybrid-overlay-node"), `--k8s-apiserver=https://api-int.example:6443 --k8s-cacert C:\k\bootstrap-ca.crt`)
	assert.Contains(t, commandOf(spec, "hybrid-overlay-node"), "--hybrid-overlay-vxlan-port 9898")
	assert.Contains(t, filesOf(spec)[kubeletConfigPath], `"10.96.0.10"`)
	assert.Contains(t, filesOf(spec)[cniConfigPath], `"destinationPrefix": "10.96.0.0/12"`)
	assert.EqualValues(t, 9898, spec.Core.Needs.VXLANPort)

	cluster.Settings.VXLANPort = 4789
	assert.Zero(t, specOf(t, cluster, release).Core.Needs.VXLANPort, "Server 2019 can use the default port")
}

func TestFlagsFollowThePayloadsRelease(t *testing.T) {
	cluster := snapshotOn("Azure")
	cluster.Settings.Cloud.Config = []byte(hostspec.NodeName)
	old, recent := specOf(t, cluster, "v1.33.4"), specOf(t, cluster, "v1.34.0")
	assert.NotContains(t, commandOf(old, "kubelet"), "-log-file-size")
	assert.Contains(t, commandOf(recent, "kubelet"), "-log-file-size=104857600 -log-file-age=168h0m0s")
	assert.Contains(t, commandOf(old, "kubelet"), "--cloud-config")
	assert.NotContains(t, commandOf(recent, "kubelet"), "--cloud-config")
	assert.Contains(t, old.Core.Files, hostspec.File{Path: cloudConfigPath, Content: []byte(hostspec.NodeName)}, "the cluster's text is no template")
}

func TestTheAgentRotatesTheLogsThatNoProgramDoes(t *testing.T) {
	log := func(name string) hostspec.Log {
		return hostspec.Log{Path: `C:\var\log\` + name + `\` + name + ".log", MaxBytes: 100 << 20}
	}
	always := []hostspec.Log{log("containerd"), log("windows_exporter")}
	assert.ElementsMatch(t, always, specOf(t, snapshotOn("None"), release).Core.Logs)
	assert.ElementsMatch(t, append(always, log("kubelet"), log("kube-proxy")), specOf(t, snapshotOn("None"), "v1.33.4").Core.Logs)

	off, err := Core(*snapshotOn("None").Settings, payloadtest.Load(t, payloadtest.Files(release)), Options{})
	require.NoError(t, err)
	assert.Empty(t, off.Logs)
}

func TestSlipsInLogSettingsAreRefused(t *testing.T) {
	for _, arg := range []string{"-host-log-size=100m", "-host-log-size=-1G", "-host-log-size=1MB", "-host-log-age=-1h", "-host-log-flush=5"} {
		_, err := parseOptions(arg)
		assert.ErrorContains(t, err, "such as", arg)
	}
}
