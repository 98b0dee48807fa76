package render

import (
	"slices"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/spec/payload"
	"github.com/winch-operator/winch/internal/spec/snapshot"
)

// builder gathers a core. The methods below add something to it and give its path on the host.
type builder struct {
	cluster snapshot.Settings
	options Options
	// minor is the Kubernetes release of the payload: 36 for v1.36.2.
	minor    uint
	core     hostspec.Core
	programs []payload.Program
}

func (b *builder) program(program payload.Program) string {
	if !slices.Contains(b.programs, program) {
		b.programs = append(b.programs, program)
	}
	return programPath(program)
}

func (b *builder) file(path string, content []byte) string {
	b.core.Files = append(b.core.Files, hostspec.File{Path: path, Content: content})
	return path
}

// template must be given no free text from the cluster, which could pass for a placeholder.
func (b *builder) template(path string, content []byte) string {
	b.core.Files = append(b.core.Files, hostspec.File{Path: path, Content: content, Template: true})
	return path
}

func (b *builder) directory(path string) string {
	b.core.Directories = append(b.core.Directories, path)
	return path
}

// logFile lies where `oc adm node-logs` looks.
func (b *builder) logFile(name string) string {
	return b.directory(logDir+`\`+name) + `\` + name + ".log"
}

// service adds a service, which always reads its own executable.
func (b *builder) service(service hostspec.Service) {
	service.Reads = append([]string{service.Command[0]}, service.Reads...)
	b.core.Services = append(b.core.Services, service)
}
