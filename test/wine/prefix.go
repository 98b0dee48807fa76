package wine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"
)

const (
	// ComputerName is the machine's, and User the account that logs in.
	ComputerName, User = "wine", "Administrator"
	// Home is that account's directory.
	Home = `C:\users\` + User

	// patience only keeps a hung program from outliving its test.
	patience = 5 * time.Minute
)

// Tools are the programs that a prefix needs. Debian has them in wine, wine64, binutils and util-linux.
var Tools = []string{"wine", "wineserver", "as", "ld", "unshare", "nsenter"}

// Prefix is one Wine installation that passes for a patched Windows Server 2022.
type Prefix struct {
	dir         string
	environment []string
	boot        atomic.Pointer[boot]
}

// Install makes a prefix in a directory, and boots it.
func Install(dir string) (*Prefix, error) {
	if err := errors.Join(findTools(Tools), os.MkdirAll(filepath.Join(dir, "prefix"), 0o700)); err != nil {
		return nil, err
	}
	absent := filepath.Join(dir, "absent")
	p := &Prefix{dir: dir, environment: []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "TMPDIR=" + dir, "LC_ALL=C.UTF-8",
		"WINEPREFIX=" + filepath.Join(dir, "prefix"), "WINEDEBUG=-all",
		// No offer to download Mono or Gecko, no desktop entries, no search for devices or printers.
		"WINEDLLOVERRIDES=mscoree,mshtml,winemenubuilder.exe,winebus.sys,wineusb.sys=;dism.exe,pdh=n,b",
		"DBUS_SYSTEM_BUS_ADDRESS=unix:path=" + absent, "CUPS_SERVER=" + absent,
		// Wine looks up the machine's own name as it boots. With no attempts, the C library asks no DNS server.
		"RES_OPTIONS=attempts:0",
	}}
	err := inTurn(p.powerOn, func() error {
		return errors.Join(p.installDLL("bcryptprimitives"), p.Import(server2022), p.removeRootDrive())
	}, p.Reboot)
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// removeRootDrive takes away Z:, which is this machine's own root. While it exists, Wine takes a path such as the
// kubelet's /var/log/pods for one of this machine, where Windows takes it for one on C:.
func (p *Prefix) removeRootDrive() error {
	return os.Remove(filepath.Join(p.dir, "prefix", "dosdevices", "z:"))
}

func findTools(names []string) (err error) {
	for _, name := range names {
		_, lookErr := exec.LookPath(name)
		err = errors.Join(err, lookErr)
	}
	return err
}

// inTurn stops at the first step that fails.
func inTurn(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// Close ends all the prefix's processes.
func (p *Prefix) Close() { p.cutPower() }

const server2022 = `
[HKEY_LOCAL_MACHINE\Software\Microsoft\Windows NT\CurrentVersion]
"CurrentVersion"="10.0"
"CurrentMajorVersionNumber"=dword:0000000a
"CurrentMinorVersionNumber"=dword:00000000
"CurrentBuild"="20348"
"CurrentBuildNumber"="20348"
"CSDVersion"=""
"ProductName"="Windows Server 2022 Standard"
"UBR"=dword:00000a8c

[HKEY_LOCAL_MACHINE\System\CurrentControlSet\Control\ProductOptions]
"ProductType"="ServerNT"

; Wine's own ten seconds for a service to start are too few on a loaded machine.
[HKEY_LOCAL_MACHINE\System\CurrentControlSet\Control]
"ServicesPipeTimeout"="120000"

[HKEY_LOCAL_MACHINE\Software\Microsoft\Windows\CurrentVersion\Setup\State]
"ImageState"="IMAGE_STATE_UNDEPLOYABLE"

[HKEY_LOCAL_MACHINE\System\HardwareConfig]
"LastConfig"="{42000000-0000-4000-8000-0000c0000207}"
`

// Import applies the sections of a .reg file.
func (p *Prefix) Import(sections string) error {
	const file = `C:\import.reg`
	if err := os.WriteFile(p.Path(file), []byte("REGEDIT4\n"+sections), 0o600); err != nil {
		return err
	}
	_, err := p.Run("reg", "import", file)
	return errors.Join(err, os.Remove(p.Path(file)))
}

// Path gives the place on this machine of a path on C:. As on Windows, case and the kind of slash do not matter.
func (p *Prefix) Path(windowsPath string) string {
	place := filepath.Join(p.dir, "prefix", "drive_c")
	onDrive := strings.TrimPrefix(strings.TrimPrefix(windowsPath, "C:"), "c:")
	for name := range strings.SplitSeq(path.Clean("/"+strings.ReplaceAll(onDrive, `\`, "/")), "/") {
		entries, _ := os.ReadDir(place)
		for _, entry := range entries {
			if strings.EqualFold(entry.Name(), name) {
				name = entry.Name()
			}
		}
		place = filepath.Join(place, name)
	}
	return place
}

// ReadFile reads a file on C:.
func (p *Prefix) ReadFile(windowsPath string) ([]byte, error) {
	return os.ReadFile(p.Path(windowsPath))
}

// WriteFile writes a file on C:, in place if it exists.
func (p *Prefix) WriteFile(windowsPath string, content []byte) error {
	place := p.Path(windowsPath)
	return errors.Join(os.MkdirAll(filepath.Dir(place), 0o700), os.WriteFile(place, content, 0o600))
}

// Run runs a Windows program in Home, and gives all that it printed. An error quotes that too.
func (p *Prefix) Run(line ...string) (string, error) {
	return p.executeIn(context.Background(), p.Path(Home), append([]string{"wine"}, line...))
}

func (p *Prefix) execute(line ...string) (string, error) {
	return p.executeIn(context.Background(), p.dir, line)
}

// executeIn collects output in a file. Wine's background processes would keep a pipe open.
func (p *Prefix) executeIn(ctx context.Context, directory string, line []string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	command, err := p.command(ctx, directory, line...)
	if err != nil {
		return "", err
	}
	output, err := os.CreateTemp(p.dir, "output")
	if err != nil {
		return "", err
	}
	defer os.Remove(output.Name())
	defer output.Close()
	command.Stdout, command.Stderr = output, output
	runErr := command.Run()
	printed, err := os.ReadFile(output.Name())
	if runErr != nil {
		err = fmt.Errorf("%s: %w: %s", strings.Join(line, " "), runErr, printed)
	}
	return string(printed), err
}
