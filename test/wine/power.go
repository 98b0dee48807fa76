package wine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// boot is one run of the machine: namespaces that give it a name, an account and processes of its own.
// They last as long as their first process, which lasts until its input is closed. So none outlives this one.
type boot struct {
	first *exec.Cmd
	power io.Closer
}

// firstProcess gives up being root, as whom sshd would want accounts that the namespace does not have.
// By ignoring SIGCHLD it has the kernel reap the orphans.
const firstProcess = `set -e
mount -t proc proc /proc
mount --bind "$1" /etc/passwd
hostname ` + ComputerName + `
exec unshare --map-user=1000 --map-group=1000 sh -c 'echo; exec env --ignore-signal=CHLD cat'`

func (p *Prefix) startNamespaces() error {
	accounts := filepath.Join(p.dir, "passwd")
	if err := os.WriteFile(accounts, []byte(User+":x:1000:1000::/:/bin/sh\n"), 0o600); err != nil {
		return err
	}
	var complaint strings.Builder
	first := exec.Command("sh", "-c", firstProcess, "sh", accounts)
	first.SysProcAttr, first.Stderr = newMachine(), &complaint
	power, inErr := first.StdinPipe()
	ready, outErr := first.StdoutPipe()
	if err := errors.Join(inErr, outErr, first.Start()); err != nil {
		return fmt.Errorf("making the namespaces that Wine runs in: %w", err)
	}
	if _, err := ready.Read(make([]byte, 1)); err != nil {
		return fmt.Errorf("making the namespaces that Wine runs in: %w: %s", first.Wait(), &complaint)
	}
	p.boot.Store(&boot{first, power})
	return nil
}

var errOff = errors.New("the Wine host is off")

// command runs a Linux program inside the current boot.
func (p *Prefix) command(ctx context.Context, directory string, line ...string) (*exec.Cmd, error) {
	current := p.boot.Load()
	if current == nil {
		return nil, errOff
	}
	enter := []string{fmt.Sprint("--target=", current.first.Process.Pid), "--user", "--mount", "--uts", "--pid", "--preserve-credentials", "env", "--chdir=" + directory}
	command := exec.CommandContext(ctx, "nsenter", append(enter, line...)...)
	command.Env, command.SysProcAttr = p.environment, newGroup()
	return command, nil
}

// Reboot ends every process and forgets volatile registry keys, then starts the automatic services.
func (p *Prefix) Reboot() error {
	p.powerOff()
	return p.powerOn()
}

func (p *Prefix) powerOn() error {
	if err := p.startNamespaces(); err != nil {
		return err
	}
	if _, err := p.execute("wineserver", "--persistent"); err != nil {
		return err
	}
	_, err := p.execute("wine", "wineboot")
	return err
}

func (p *Prefix) powerOff() {
	// The server saves the registry as it ends. Both calls fail if it has not been started.
	_, _ = p.execute("wineserver", "--kill")
	_, _ = p.execute("wineserver", "--wait")
	p.cutPower()
}

// cutPower returns once the kernel has ended every process of the boot.
func (p *Prefix) cutPower() {
	if current := p.boot.Swap(nil); current != nil {
		current.power.Close()
		_ = current.first.Wait()
	}
}
