package render

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/winch-operator/winch/internal/hostspec"
)

// endpoint is one place where containerd looks for an image.
type endpoint struct {
	// url includes /v2. It is empty for the registry that the image names.
	url           string
	digestsOnly   bool
	skipVerify    bool
	authorization string
}

// hostsTOML has containerd try endpoints in order, for one registry or, without a name, for all that have no file.
// It is written by hand because the order of its tables counts, and encoders sort them.
func hostsTOML(registry string, endpoints []endpoint) hostspec.File {
	var text bytes.Buffer
	// containerd tries the top level last. Left empty, that is the registry which the image names.
	first, last := endpoints[:len(endpoints)-1], endpoints[len(endpoints)-1]
	if last.url != "" {
		fmt.Fprintf(&text, "server = %q\n", last.url)
		last.writeSettings(&text, "header")
	}
	if len(first) == 0 {
		text.WriteString("\n[host]\n") // Without this table containerd 1.7 passes over the file, and goes to the source.
	}
	for _, endpoint := range first {
		table := fmt.Sprintf("host.%q", endpoint.url)
		fmt.Fprintf(&text, "\n[%s]\n", table)
		endpoint.writeSettings(&text, table+".header")
	}
	return hostspec.File{Path: registriesDir + `\` + directoryOf(registry) + `\hosts.toml`, Content: bytes.TrimLeft(text.Bytes(), "\n")}
}

// directoryOf spells a port as containerd does on Windows, where a name cannot hold a colon.
func directoryOf(registry string) string {
	if registry == "" {
		return "_default"
	}
	if name, port, found := strings.Cut(registry, ":"); found {
		return name + "_" + port + "_"
	}
	return registry
}

func (e endpoint) writeSettings(text *bytes.Buffer, headerTable string) {
	capabilities := `["pull", "resolve"]`
	if e.digestsOnly {
		capabilities = `["pull"]`
	}
	fmt.Fprintf(text, "capabilities = %s\noverride_path = true\n", capabilities)
	if e.skipVerify {
		text.WriteString("skip_verify = true\n")
	}
	if e.authorization != "" {
		fmt.Fprintf(text, "[%s]\nAuthorization = %q\n", headerTable, e.authorization)
	}
}
