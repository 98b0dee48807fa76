//go:build linux

package wine

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/test/tools"
)

// Home is the directory of the account that logs in.
const Home = `C:\users\Administrator`

// patience only keeps a hung program from outliving its test.
const patience = 5 * time.Minute

// Prefix is one Wine installation that passes for a patched Windows Server 2022.
type Prefix struct {
	t            *testing.T
	root         string
	wine, server string
	environment  []string
}

// New makes a prefix and boots it. It is gone, with all its processes, when the test ends.
func New(t *testing.T) *Prefix {
	p := &Prefix{t: t, wine: tools.Path(t, "wine"), server: tools.Path(t, "wineserver"), root: t.TempDir()}
	linker := tools.Path(t, "ld")
	p.environment = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + p.root, "TMPDIR=" + p.root, "LC_ALL=C.UTF-8",
		"WINEPREFIX=" + filepath.Join(p.root, "prefix"), "WINEDEBUG=-all",
		// No offer to download Mono or Gecko, no desktop entries, no search for devices or printers.
		"WINEDLLOVERRIDES=mscoree,mshtml,winemenubuilder.exe,winebus.sys,wineusb.sys=;dism.exe=n,b",
		"DBUS_SYSTEM_BUS_ADDRESS=unix:path=" + filepath.Join(p.root, "absent"), "CUPS_SERVER=" + filepath.Join(p.root, "absent"),
		// Wine looks up the machine's own name as it boots. With no attempts, the C library asks no DNS server.
		"RES_OPTIONS=attempts:0",
	}
	t.Cleanup(p.powerOff)
	p.must(p.wine, "wineboot", "--init")
	require.NoError(t, os.MkdirAll(p.Path(Home), 0o700))

	// Go's runtime needs ProcessPrng, which Wine 8 has only under its older name.
	exports := filepath.Join(p.root, "prng.def")
	require.NoError(t, os.WriteFile(exports, []byte("LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng=advapi32.SystemFunction036\n"), 0o600))
	p.must(linker, "-m", "i386pep", "--shared", "-e", "0", "-o", p.Path(`C:\windows\system32\bcryptprimitives.dll`), exports)

	p.Import(server2022)
	p.Reboot()
	return p
}

const server2022 = `
[HKEY_LOCAL_MACHINE\Software\Microsoft\Windows NT\CurrentVersion]
"CurrentVersion"="10.0"
"CurrentMajorVersionNumber"=dword:0000000a
"CurrentMinorVersionNumber"=dword:00000000
"CurrentBuild"="20348"
"CurrentBuildNumber"="20348"
"CSDVersion"=""
"UBR"=dword:00000a8c

[HKEY_LOCAL_MACHINE\System\CurrentControlSet\Control\ProductOptions]
"ProductType"="ServerNT"

; Wine's own ten seconds for a service to start are too few on a loaded machine.
[HKEY_LOCAL_MACHINE\System\CurrentControlSet\Control]
"ServicesPipeTimeout"="120000"

[HKEY_LOCAL_MACHINE\Software\Microsoft\Windows\CurrentVersion\Setup\State]
"ImageState"="IMAGE_STATE_UNDEPLOYABLE"
`

// Import applies the sections of a .reg file.
func (p *Prefix) Import(sections string) {
	const file = `C:\import.reg`
	require.NoError(p.t, os.WriteFile(p.Path(file), []byte("REGEDIT4\n"+sections), 0o600))
	p.must(p.wine, "reg", "import", file)
	require.NoError(p.t, os.Remove(p.Path(file)))
}

// Path gives the place on this machine of a path on C:.
func (p *Prefix) Path(windowsPath string) string {
	return filepath.Join(p.root, "prefix", "drive_c", strings.ReplaceAll(strings.TrimPrefix(windowsPath, `C:`), `\`, "/"))
}

// Run runs a Windows program in Home, and gives all that it printed.
func (p *Prefix) Run(command ...string) (string, error) {
	return p.execute(p.Path(Home), p.wine, command...)
}

// Reboot ends every process and forgets volatile registry keys, then starts the automatic services.
func (p *Prefix) Reboot() {
	p.powerOff()
	p.must(p.server, "--persistent")
	p.must(p.wine, "wineboot")
}

func (p *Prefix) powerOff() {
	_, _ = p.execute(p.root, p.server, "--kill") // It fails when no server runs.
	p.must(p.server, "--wait")
}

func (p *Prefix) must(program string, arguments ...string) {
	output, err := p.execute(p.root, program, arguments...)
	require.NoError(p.t, err, output)
}

// execute collects output in a file. Wine's background processes would keep a pipe open.
func (p *Prefix) execute(directory, program string, arguments ...string) (string, error) {
	output, err := os.CreateTemp(p.root, "output")
	require.NoError(p.t, err)
	defer output.Close()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	command := exec.CommandContext(ctx, program, arguments...)
	command.Dir, command.Env, command.Stdout, command.Stderr = directory, p.environment, output, output
	if err = command.Run(); err != nil {
		err = fmt.Errorf("%s: %w", command, err)
	}
	printed, readErr := os.ReadFile(output.Name())
	require.NoError(p.t, readErr)
	return string(printed), err
}
