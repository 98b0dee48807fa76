package openshift

import (
	"bytes"
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"text/template"

	"github.com/vincent-petithory/dataurl"
)

//go:embed templates
var files embed.FS

var templates = template.New("")

func init() {
	template.Must(templates.Funcs(template.FuncMap{
		"infrastructure": func() string { return InfrastructureName },
		"podNetwork":     func() string { return PodNetwork },
		"project":        func() string { return gcpProject },
		"base64":         base64.StdEncoding.EncodeToString,
		"dataURL":        func(text string) string { return "data:," + dataurl.EscapeString(text) },
		"list":           func(items ...string) []string { return items },
		"split":          strings.Split,
		"include":        func(name string, data any) string { return string(render(name, data)) },
		"json": func(value any) (string, error) {
			text, err := json.Marshal(value)
			return string(text), err
		},
	}).ParseFS(files, "templates/*"))
}

// render panics, since only a mistake in an embedded template can make it fail.
func render(name string, data any) []byte {
	var text bytes.Buffer
	if err := templates.ExecuteTemplate(&text, name, data); err != nil {
		panic(fmt.Errorf("template %s: %w", name, err))
	}
	return text.Bytes()
}

// Fixtures is the YAML of everything that a freshly installed cluster holds, but for its Nodes.
func (c Cluster) Fixtures() []byte {
	return bytes.Join([][]byte{render("core.yaml", c), render("config.yaml", c), render("machineconfig.yaml", c)}, []byte("---\n"))
}

// MachineAPIFixtures is the YAML of the further objects that the real Machine API's webhooks look for.
func (c Cluster) MachineAPIFixtures() []byte { return render("machineapi.yaml", c) }

// UpstreamInstallation is the YAML of what the Windows Machine Config Operator has in a cluster that it runs in.
func (c Cluster) UpstreamInstallation(authorizedKey string) []byte {
	return render("upstream.yaml", struct {
		Cluster
		Version, Key string
	}{c, UpstreamVersion, authorizedKey})
}

// UpstreamVersion is the release of the Windows Machine Config Operator that the sandbox imitates.
const UpstreamVersion = "10.21.2-4f9d2c1"

type machineSet struct {
	Cluster
	Name     string
	Replicas int
	Windows  bool
}

// WindowsMachineSet is the YAML of a valid MachineSet. Azure and vSphere allow its name nine characters.
func (c Cluster) WindowsMachineSet(name string, replicas int) []byte {
	return render("machineset.yaml", machineSet{c, name, replicas, true})
}

// LinuxMachineSet is the YAML of the installer's worker MachineSet.
func (c Cluster) LinuxMachineSet() []byte {
	return render("machineset.yaml", machineSet{c, InfrastructureName + "-worker-a", LinuxWorkers, false})
}
