package render

import (
	"bytes"
	"fmt"
	"path"
	"strings"
)

const (
	dockerHub    = "docker.io"
	dockerHubAPI = "registry-1.docker.io"
)

// path spells a port as containerd does on Windows, where a name cannot hold a colon.
func (r *registry) path() string {
	dir := r.host
	if name, port, found := strings.Cut(r.host, ":"); found {
		dir = name + "_" + port + "_"
	}
	return registriesDir + `\` + dir + `\hosts.toml`
}

// hostsTOML is written by hand because the order of its tables is the mirrors' priority, and encoders sort them.
func (r *registry) hostsTOML() []byte {
	var text bytes.Buffer
	// containerd always tries the top level last. Left out, that is the registry which the image names.
	switch {
	case r.blocked:
		fmt.Fprintf(&text, "server = %q\n", r.mirrors[0].url())
		r.mirrors[0].writeSettings(&text, "header")
	case r.host != anyRegistry && r.host != dockerHub:
		fmt.Fprintf(&text, "server = %q\noverride_path = true\n", mirror{host: r.host}.url())
	}
	for _, mirror := range r.mirrors {
		table := fmt.Sprintf("host.%q", mirror.url())
		fmt.Fprintf(&text, "\n[%s]\n", table)
		mirror.writeSettings(&text, table+".header")
	}
	return bytes.TrimLeft(text.Bytes(), "\n")
}

func (m mirror) url() string {
	host := m.host
	if host == dockerHub {
		host = dockerHubAPI
	}
	return "https://" + path.Join(host, "v2", m.prefix)
}

func (m mirror) writeSettings(text *bytes.Buffer, headerTable string) {
	capabilities := `["pull"]`
	if m.byTag {
		capabilities = `["pull", "resolve"]`
	}
	fmt.Fprintf(text, "capabilities = %s\noverride_path = true\n", capabilities)
	if m.login != "" {
		fmt.Fprintf(text, "[%s]\nauthorization = %q\n", headerTable, "Basic "+m.login)
	}
}
