package registries

import (
	"cmp"
	"regexp"
	"slices"
)

// maxHostLength leaves room, in a Windows path, for the directory above a registry's and the file in it.
const maxHostLength = 200

// deviceName matches what Windows takes for a device, whatever follows the dot.
var deviceName = regexp.MustCompile(`^(con|prn|aux|nul|com[0-9]|lpt[0-9])(\.|$)`)

// Unnameable reports whether Windows cannot name a directory after a scope's registry, as containerd would have it.
func Unnameable(scope string) bool {
	return len(hostOf(scope)) > maxHostLength || deviceName.MatchString(hostOf(scope))
}

// OwnRegistry gives a scope's registry, or nothing if containerd cannot have a file for it alone.
func OwnRegistry(scope string) string {
	if isWildcard(scope) || Unnameable(scope) {
		return ""
	}
	return hostOf(scope)
}

// Registry says what the rules ask of one registry.
type Registry struct {
	// Host is empty for all the registries that are not listed.
	Host string
	// Mirrored, Guarded and Insecure say that some of its images have mirrors, must not come from it, or are insecure.
	Mirrored, Guarded, Insecure bool
}

// Registries lists the registries that some rule may apply to, in order.
func (r Rules) Registries() []Registry {
	byHost := map[string]*Registry{}
	of := func(scope string) *Registry {
		host := OwnRegistry(scope)
		byHost[host] = cmp.Or(byHost[host], &Registry{Host: host})
		return byHost[host]
	}
	for scope, source := range r.Sources {
		registry := of(scope)
		registry.Mirrored, registry.Guarded = true, registry.Guarded || source.NeverContact
	}
	for _, scope := range r.Blocked {
		of(scope).Guarded = true
	}
	for _, scope := range r.Insecure {
		of(scope).Insecure = true
	}
	if r.Allowed != nil {
		of("").Guarded = true
	}
	others := *cmp.Or(byHost[""], &Registry{})
	if others.Guarded {
		// Every pull needs the agent then, so one file serves all. containerd takes a registry's directory that is
		// empty for "no rules", so a registry with a directory would be open each time that its file came or went.
		for _, registry := range byHost {
			others = others.with(*registry)
		}
		return []Registry{others}
	}
	var list []Registry
	for _, registry := range byHost {
		list = append(list, registry.with(others))
	}
	slices.SortFunc(list, func(a, b Registry) int { return cmp.Compare(a.Host, b.Host) })
	return list
}

func (r Registry) with(other Registry) Registry {
	r.Mirrored, r.Guarded, r.Insecure = r.Mirrored || other.Mirrored, r.Guarded || other.Guarded, r.Insecure || other.Insecure
	return r
}
