package conformance

import (
	"crypto/ed25519"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	configv1 "github.com/openshift/api/config/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/winch-operator/winch/internal/ssh/sshkey"
	"github.com/winch-operator/winch/internal/ssh/userdata"
	"github.com/winch-operator/winch/test/tools"
)

type boot struct {
	Calls                        []string
	Password, Keys, Config, Task string
}

// boots are a machine's first, its second after a key rotation, and the first of a clone of it.
type boots struct{ First, Second, Clone boot }

const (
	anyProfile = "rule OpenSSH-Server-In-TCP True Any"
	protect    = "protect O:BAD:P(A;;FA;;;BA)(A;;FA;;;SY)"
)

func runBoots(t *testing.T, platform configv1.PlatformType, args ...string) boots {
	key, err := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	require.NoError(t, err)
	script := filepath.Join(t.TempDir(), "init.ps1")
	require.NoError(t, os.WriteFile(script, userdata.Script(platform, key), 0o600))

	args = append([]string{"-NoProfile", "-NonInteractive", "-File", "testdata/boots.ps1", "-Path", script, "-Root", t.TempDir()}, args...)
	pwsh := exec.CommandContext(t.Context(), tools.Path(t, "pwsh"), args...)
	var stderr strings.Builder
	pwsh.Stderr = &stderr
	pwsh.Env = append(os.Environ(), "POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off")
	output, err := pwsh.Output()
	require.NoError(t, err, stderr.String())
	var got boots
	require.NoError(t, json.Unmarshal(output, &got), "%s%s", output, &stderr)

	assert.Equal(t, sshkey.Line(key)+"\n", got.First.Keys)
	assert.Equal(t, "PubkeyAuthentication yes\nPasswordAuthentication no\nMatch Group administrators\n", got.Second.Config)
	assert.Equal(t, []string{anyProfile, "sshd Automatic"}, got.Second.Calls, "a second boot adds and restarts nothing")
	assert.Equal(t, "rotated\n", got.Second.Keys)
	assert.Equal(t, got.First.Keys, got.Clone.Keys)
	return got
}

func TestFirstBootOnAWSRetriesTheInstallAndKeepsTheMetadataRoute(t *testing.T) {
	got := runBoots(t, "AWS", "-Login", "Guest", "-Launcher", "2.0.2107")
	const install = "install OpenSSH.Server~~~~0.0.1.0"
	assert.Equal(t, []string{
		"enable Administrator", install, install, install, "open 10250", "open 9182", "open 22", anyProfile,
		"sshd Automatic", "restart sshd", protect, "authorize",
	}, got.First.Calls)
	assert.Equal(t, "run-task add-routes --persistent", got.First.Task)
	assert.GreaterOrEqual(t, len(got.First.Password), 32)
	assert.NotEqual(t, got.First.Password, got.Clone.Password)
}

func TestFirstBootOnAzureUsesThePreinstalledServerAndLeavesAdministratorDisabled(t *testing.T) {
	got := runBoots(t, "Azure", "-Login", "capi", "-Preinstalled")
	assert.Equal(t, []string{"open 10250", "open 9182", anyProfile, "sshd Automatic", "restart sshd", protect, "authorize"}, got.First.Calls)
	assert.Empty(t, got.First.Password)
}

func TestFirstBootAuthorizesTheKeyWhateverFailsAndNeverUpgradesItsOwnLauncher(t *testing.T) {
	got := runBoots(t, "AWS", "-Login", "Guest", "-Preinstalled", "-Failing", "Set-LocalUser Get-CimInstance Restart-Service")
	assert.Equal(t, []string{"open 10250", "open 9182", anyProfile, "sshd Automatic", protect, "authorize"}, got.First.Calls)
	assert.Empty(t, got.First.Task, "this EC2Launch is too old for that task")
}
