package render

import (
	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/registries"
)

// forwardedPulls gives the rules to the agent's forwarder, and sends containerd there for each registry that has any.
// The rules come first, so that they are written before a pull can ask for them.
func forwardedPulls(rules *registries.Rules) []hostspec.File {
	ruled := rules.Registries()
	if len(ruled) == 0 {
		return nil
	}
	files := []hostspec.File{{Path: hostspec.RegistryRulesPath, Content: indentedJSON(rules)}}
	for _, registry := range ruled {
		var endpoints []endpoint
		if registry.Mirrored {
			endpoints = append(endpoints, forwarder(hostspec.MirrorsEndpoint))
		}
		if registry.Insecure {
			endpoints = append(endpoints, forwarder(hostspec.InsecureSourceEndpoint))
		}
		// containerd goes on to its next endpoint after any refusal, so it is not told of a source that some rule forbids.
		if registry.Guarded || registry.Insecure {
			endpoints = append(endpoints, forwarder(hostspec.SourceEndpoint))
		} else {
			endpoints = append(endpoints, endpoint{})
		}
		file := hostsTOML(registry.Host, endpoints)
		file.Template = true
		files = append(files, file)
	}
	return files
}

// forwarder puts the secret in Authorization, which containerd drops when it is redirected. Another header would leak.
func forwarder(path string) endpoint {
	return endpoint{
		url:           "http://" + hostspec.ForwarderAddress + path + "/v2",
		skipVerify:    path == hostspec.InsecureSourceEndpoint,
		authorization: "Bearer " + hostspec.ForwarderSecret,
	}
}
