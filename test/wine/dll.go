package wine

import (
	"embed"
	"os"
	"path/filepath"
)

const system32 = `C:\windows\system32\`

//go:embed dll
var dllSources embed.FS

// installDLL assembles one of the libraries in dll/. They are too small to be worth a cross compiler.
func (p *Prefix) installDLL(name string) error {
	source, err := dllSources.ReadFile("dll/" + name + ".s")
	if err != nil {
		return err
	}
	stem := filepath.Join(p.dir, name)
	if err := os.WriteFile(stem+".s", source, 0o600); err != nil {
		return err
	}
	if _, err := p.execute("as", "-o", stem+".o", stem+".s"); err != nil {
		return err
	}
	link := []string{"ld", "-m", "i386pep", "--shared", "-e", "0", "-o", p.Path(system32 + name + ".dll"), stem + ".o"}
	for _, imported := range []string{"ntdll", "kernel32", "advapi32", "combase"} {
		link = append(link, p.Path(system32+imported+".dll"))
	}
	_, err = p.execute(link...)
	return err
}
