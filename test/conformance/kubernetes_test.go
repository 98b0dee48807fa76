package conformance

import (
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	certutil "k8s.io/client-go/util/cert"
	kubeletv1 "k8s.io/kubelet/config/v1"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/spec/payload"
	"github.com/winch-operator/winch/internal/spec/payload/payloadtest"
	"github.com/winch-operator/winch/internal/spec/render"
	"github.com/winch-operator/winch/internal/spec/snapshot"
	"github.com/winch-operator/winch/test/tools"
)

// realPayload holds the real kubelet, so that what is rendered follows its release.
func realPayload(t *testing.T) *payload.Payload {
	kubelet := tools.Path(t, "kubelet")
	files := payloadtest.Files("")
	delete(files, "kube-node/kubelet.exe")
	dir := payloadtest.Write(t, files)
	require.NoError(t, os.Symlink(kubelet, filepath.Join(dir, "kube-node", "kubelet.exe")))
	loaded, err := payload.Load(dir)
	require.NoError(t, err)
	return loaded
}

// install writes a spec's files, and gives a service's arguments with local paths and without Windows' own flags.
func install(t *testing.T, spec hostspec.Spec, name string, edits ...string) (runner, program []string) {
	dir := t.TempDir()
	// On Linux a Windows path is one file name, which the kubelet looks for beside its configuration.
	local := strings.NewReplacer(`C:\`, dir+`/C:\`)
	expand := strings.NewReplacer(append(edits,
		hostspec.NodeName, "1234", hostspec.NodeIP, "127.0.0.1", hostspec.PodSubnet, "10.132.0.0/24", hostspec.SourceVIP, "10.132.0.3")...)
	for _, file := range slices.Concat(spec.Core.Files, spec.Live.Files) {
		require.NoError(t, os.WriteFile(local.Replace(file.Path), []byte(expand.Replace(string(file.Content))), 0o600))
	}
	at := slices.IndexFunc(spec.Core.Services, func(service hostspec.Service) bool { return service.Name == name })
	target := &runner
	for _, arg := range spec.Core.Services[at].Command[1:] {
		if strings.HasSuffix(arg, ".exe") {
			target = &program
		} else if !strings.HasPrefix(arg, "--windows-") {
			*target = append(*target, local.Replace(expand.Replace(arg)))
		}
	}
	return runner, program
}

func TestTheRealProgramsAcceptTheirFlagsAndConfiguration(t *testing.T) {
	programs := realPayload(t)
	authority, _, err := certutil.GenerateSelfSignedCertKey("localhost", nil, nil)
	require.NoError(t, err)
	core, err := render.Core(snapshot.Settings{
		Platform: "AWS", APIServer: "127.0.0.1:1", ServiceCIDR: netip.MustParsePrefix("172.30.0.0/16"),
		Cloud: snapshot.Cloud{Provider: "external", Config: []byte("[Global]"), CredentialProviders: kubeletv1.CredentialProviderConfig{
			Providers: []kubeletv1.CredentialProvider{{Name: "ecr-credential-provider"}},
		}},
	}, programs, render.Options{Debug: true, LogSize: 100 << 20, LogAge: time.Hour, LogFlush: time.Second})
	require.NoError(t, err)
	spec := hostspec.Spec{Core: core, Live: render.Live(snapshot.Snapshot{
		Platform: "AWS", APIServer: "127.0.0.1:1", KubeletCA: authority, Bootstrap: &snapshot.Token{},
	})}

	t.Run("version", func(t *testing.T) {
		output, err := exec.CommandContext(t.Context(), tools.Path(t, "kubelet"), "--version").Output()
		require.NoError(t, err)
		assert.Equal(t, "Kubernetes "+programs.KubeletVersion()+"\n", string(output))
	})

	t.Run("kubelet behind the log runner", func(t *testing.T) {
		runner, args := install(t, spec, "kubelet")
		// The last flag stops the kubelet once it has validated everything, before it touches the machine or the network.
		args = slices.Concat(runner, []string{tools.Path(t, "kubelet")}, args, []string{"--root-dir", t.TempDir(), "--exit-on-lock-contention"})
		output, _ := exec.CommandContext(t.Context(), tools.Path(t, "kube-log-runner"), args...).CombinedOutput()
		log, err := os.ReadFile(strings.TrimPrefix(runner[0], "-log-file="))
		require.NoError(t, err, "%s", output)
		assert.Contains(t, string(log), "no lock file specified")
		assert.NotContains(t, string(log), "lenient", "a field is unknown")
	})

	t.Run("kube-proxy", func(t *testing.T) {
		// The Linux build refuses the Windows mode. It exits once it has written what it understood.
		_, args := install(t, spec, "kube-proxy", "kernelspace", "iptables")
		understood := filepath.Join(t.TempDir(), "understood.yaml")
		output, err := exec.CommandContext(t.Context(), tools.Path(t, "kube-proxy"), append(args, "--write-config-to", understood)...).CombinedOutput()
		require.NoError(t, err, "%s", output)
		assert.NotContains(t, string(output), "lenient", "a field is unknown")
		config, err := os.ReadFile(understood)
		require.NoError(t, err)
		for _, want := range []string{
			`hostnameOverride: "1234"`, "clusterCIDR: 10.132.0.0/24", "sourceVip: 10.132.0.3", "enableDSR: true", "networkName: OVNKubernetesHybridOverlayNetwork",
		} {
			assert.Contains(t, string(config), want)
		}
	})
}
