package agent

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/winch-operator/winch/internal/hostspec"
)

// desired is a spec together with the values of its placeholders.
type desired struct {
	core      *hostspec.Core
	live      hostspec.Live
	node      node
	network   builtNetwork
	forwarder forwarderAccess
}

func orEmpty(core *hostspec.Core) *hostspec.Core {
	if core == nil {
		return &hostspec.Core{}
	}
	return core
}

// expand leaves the placeholders of the pod network in place while there is none.
func (d desired) expand(text string) string {
	if !strings.Contains(text, "${") {
		return text
	}
	text = strings.ReplaceAll(text, hostspec.NodeName, d.node.Name)
	text = strings.ReplaceAll(text, hostspec.NodeIP, d.node.IP.String())
	text = strings.ReplaceAll(text, hostspec.ForwarderAddress, d.forwarder.Address)
	text = strings.ReplaceAll(text, hostspec.ForwarderSecret, d.forwarder.Secret)
	if d.network.ID == "" {
		return text
	}
	text = strings.ReplaceAll(text, hostspec.PodSubnet, d.network.Subnet.String())
	text = strings.ReplaceAll(text, hostspec.SourceVIP, d.network.VIP.String())
	return strings.ReplaceAll(text, hostspec.ManagementIP, d.network.ManagementIP.String())
}

func needsNetwork(file hostspec.File) bool {
	return file.Template && slices.ContainsFunc([]string{hostspec.PodSubnet, hostspec.SourceVIP, hostspec.ManagementIP},
		func(placeholder string) bool { return bytes.Contains(file.Content, []byte(placeholder)) })
}

func (d desired) files() []hostspec.File { return slices.Concat(d.core.Files, d.live.Files) }

func (d desired) content(file hostspec.File) []byte {
	if file.Template {
		return []byte(d.expand(string(file.Content)))
	}
	return file.Content
}

func (d desired) wantedHash(file hostspec.File) string {
	if file.Blob != nil {
		return file.Blob.SHA256
	}
	return hashOf(d.content(file))
}

func (d desired) service(name string) (hostspec.Service, bool) {
	for _, service := range d.core.Services {
		if strings.EqualFold(service.Name, name) {
			return service, true
		}
	}
	return hostspec.Service{}, false
}

// config makes a service manual: only the agent knows when its gate is open.
func (d desired) config(service hostspec.Service) ServiceConfig {
	command := make([]string, len(service.Command))
	for i, argument := range service.Command {
		command[i] = d.expand(argument)
	}
	return ServiceConfig{
		Name: service.Name, Description: describe(service.Name),
		Command: command, DependsOn: service.DependsOn, Environment: service.Environment,
	}
}

// inputs are the files whose change a service must restart for. A live file never restarts a critical service.
func (d desired) inputs(service hostspec.Service) []hostspec.File {
	var inputs []hostspec.File
	collect := func(files []hostspec.File) {
		for _, file := range files {
			if containsFold(service.Reads, file.Path) || containsFold(service.Helpers, file.Path) {
				inputs = append(inputs, file)
			}
		}
	}
	collect(d.core.Files)
	if !service.Critical {
		collect(d.live.Files)
	}
	return inputs
}

// fingerprint stands for all that a service takes in as it starts, but for the pod network, which has its own step.
// Hosts store it, so a change to its form would restart their services.
func (d desired) fingerprint(service hostspec.Service) string {
	d.network = builtNetwork{}
	var inputs []string
	for _, file := range d.inputs(service) {
		inputs = append(inputs, strings.ToLower(file.Path)+"="+d.wantedHash(file))
	}
	slices.Sort(inputs)
	config := d.config(service)
	return hashOf(fmt.Appendf(nil, "%q %q %q %q", config.Command, config.DependsOn, config.Environment, inputs))
}
