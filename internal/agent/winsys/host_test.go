//go:build windows

package winsys

import (
	"crypto/rand"
	"flag"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"

	"github.com/winch-operator/winch/internal/agent"
)

// These tests look where System cannot. test/contract runs them under Wine.
var (
	disposable = flag.Bool("disposable-host", false, "run the tests that change this host")
	underWine  = flag.Bool("wine", false, "skip what Wine cannot prove")
)

// disposableHost also gives a name that nothing on the host has.
func disposableHost(t *testing.T) (system, string) {
	if !*disposable {
		t.Skip("this changes the host: pass -disposable-host")
	}
	return system{}, "winsys-" + rand.Text()
}

func assertPrivate(t *testing.T, name string, kind windows.SE_OBJECT_TYPE) {
	t.Helper()
	descriptor, err := windows.GetNamedSecurityInfo(name, kind, windows.OWNER_SECURITY_INFORMATION|windows.DACL_SECURITY_INFORMATION)
	require.NoError(t, err)
	assert.Regexp(t, `^O:BA(G:[^:]+)?D:[A-Z]*(\(A;[^)]*;(SY|BA)\))+$`, descriptor.String(), name)
}

func TestProtectTakesOverWhatAUserMadeBeforehand(t *testing.T) {
	if *underWine {
		t.Skip("not proven here: Wine keeps no owner or access list for a file")
	}
	host, name := disposableHost(t)
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	require.NoError(t, err)
	dir := `C:\` + name
	paths := []string{dir, dir + `\below`, dir + `\below\planted.dll`}
	require.NoError(t, os.MkdirAll(paths[1], 0o700))
	require.NoError(t, os.WriteFile(paths[2], nil, 0o600))
	for _, path := range paths {
		require.NoError(t, restrict(path, windows.SE_FILE_OBJECT, "O:"+user.User.Sid.String()+"D:P(A;;FA;;;WD)"))
	}

	require.NoError(t, host.Protect(dir))
	for _, path := range paths {
		assertPrivate(t, path, windows.SE_FILE_OBJECT)
	}
}

func TestAServicesEnvironmentIsForAdministratorsAlone(t *testing.T) {
	host, name := disposableHost(t)
	require.NoError(t, host.PutService(agent.ServiceConfig{Name: name, Command: []string{`C:\x.exe`}, Environment: []string{"A=secret"}}))
	assertPrivate(t, `MACHINE\`+servicesKey+name, windows.SE_REGISTRY_KEY)
	assert.NoError(t, host.DeleteService(name))
}

func TestAMissingExecutableIsNotAMissingService(t *testing.T) {
	host, name := disposableHost(t)
	require.NoError(t, host.PutService(agent.ServiceConfig{Name: name, Command: []string{`C:\absent.exe`}}))
	err := host.StartService(t.Context(), name)
	require.Error(t, err)
	assert.NotErrorIs(t, err, os.ErrNotExist)
	assert.NoError(t, host.DeleteService(name))
}

func TestAMachineVariableIsUnset(t *testing.T) {
	host, name := disposableHost(t)
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, environmentKey, registry.ALL_ACCESS)
	require.NoError(t, err)
	defer key.Close()
	require.NoError(t, key.SetStringValue(name, "set"))

	require.NoError(t, host.UnsetMachineVariable(name))
	_, _, err = key.GetStringValue(name)
	assert.ErrorIs(t, err, registry.ErrNotExist)
}

func TestALogIsEmptiedUnderTheProgramThatAppendsToIt(t *testing.T) {
	host, name := disposableHost(t)
	path := `C:\` + name + ".log"
	program, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o200)
	require.NoError(t, err)
	defer program.Close()
	_, err = program.WriteString("before")
	require.NoError(t, err)

	emptied, err := host.Create(path)
	require.NoError(t, err)
	require.NoError(t, emptied.Close())
	_, err = program.WriteString("after")
	require.NoError(t, err)
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "after", string(content))
}

func TestAToolIsJudgedByItsExitCode(t *testing.T) {
	code, err := runTool(t.Context(), "cmd.exe", "/c", "exit", "3010")
	require.NoError(t, err)
	assert.EqualValues(t, 3010, code)
	_, err = runTool(t.Context(), "absent.exe")
	assert.Error(t, err)
}

func TestWMICallsAStaticMethod(t *testing.T) {
	if *underWine {
		t.Skip("not proven here: Wine finds a method's parameters and cannot fill them in")
	}
	_, name := disposableHost(t)
	call := wmiCall{namespace: `root\cimv2`, class: "StdRegProv", method: "CreateKey", parameter: "sSubKeyName", value: `SOFTWARE\` + name}
	require.NoError(t, call.run(t.Context()))
	assert.NoError(t, registry.DeleteKey(registry.LOCAL_MACHINE, `SOFTWARE\`+name), "the call made the key")
}

func TestWMINamesTheStepThatFailed(t *testing.T) {
	call := wmiCall{namespace: `root\cimv2`, class: "StdRegProv", method: "Absent"}
	assert.ErrorContains(t, call.run(t.Context()), "WMI Item")
}

func TestAnOrphanedProgramEndsBeforeItsServiceStarts(t *testing.T) {
	host, name := disposableHost(t)
	image, err := os.ReadFile(`C:\Windows\System32\cmd.exe`)
	require.NoError(t, err)
	program := `C:\` + name + ".exe"
	require.NoError(t, os.WriteFile(program, image, 0o600))
	orphan := exec.Command(program)
	input, err := orphan.StdinPipe()
	require.NoError(t, err)
	defer input.Close()
	require.NoError(t, orphan.Start())
	require.NoError(t, host.PutService(agent.ServiceConfig{Name: name, Command: []string{`C:\absent-wrapper.exe`, program}}))

	assert.Error(t, host.StartService(t.Context(), name))
	require.NoError(t, input.Close())
	assert.Error(t, orphan.Wait(), "left alone, it exits with 0 at the end of its input")
	assert.NoError(t, host.DeleteService(name))
}

func TestHyperVDoesNotPassForTheContainersFeature(t *testing.T) {
	if !*underWine {
		t.Skip("this fakes parts of Windows, which only Wine can spare")
	}
	inEffect := func() bool {
		facts := agent.Facts{Administrator: true}
		require.NoError(t, readContainers(&facts))
		return facts.Containers
	}
	install := func(service string) {
		require.NoError(t, system{}.PutService(agent.ServiceConfig{Name: service, Command: []string{`C:\x.exe`}}))
	}
	require.False(t, inEffect())
	install("vmcompute")
	require.False(t, inEffect(), "it brings HNS too")
	install("hns")
	require.True(t, inEffect())
	install("vmms")
	require.False(t, inEffect())

	feature, _, err := registry.CreateKey(registry.LOCAL_MACHINE, featuresKey+"Containers", registry.SET_VALUE)
	require.NoError(t, err)
	defer feature.Close()
	require.NoError(t, feature.SetDWordValue("Selection", 1))
	assert.True(t, inEffect())
}
