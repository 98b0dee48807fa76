package render

import (
	"encoding/base64"
	"maps"
	"path"
	"slices"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/registries"
)

// directPulls gives the nearest that containerd can come to the mirror rules by itself, which is what upstream gives.
// It knows only whole registries, so each gets the mirrors of all its repositories.
func directPulls(rules *registries.Rules) []hostspec.File {
	byRegistry := map[string][]endpoint{}
	for _, scope := range slices.Sorted(maps.Keys(rules.Sources)) {
		if registry := registries.OwnRegistry(scope); registry != "" {
			byRegistry[registry] = addDirectMirrors(byRegistry[registry], rules, scope)
		}
	}
	var files []hostspec.File
	for _, registry := range slices.Sorted(maps.Keys(byRegistry)) {
		endpoints := byRegistry[registry]
		if len(endpoints) == 0 {
			continue
		}
		if !rules.Sources[registry].NeverContact {
			endpoints = append(endpoints, endpoint{})
		}
		files = append(files, hostsTOML(registry, endpoints))
	}
	return files
}

// addDirectMirrors leaves out a mirror that renames the source's path, since containerd can only put a prefix before it.
func addDirectMirrors(endpoints []endpoint, rules *registries.Rules, scope string) []endpoint {
	source := rules.Sources[scope]
	for _, location := range slices.Concat(source.ByTag, source.ByDigest) {
		host, _ := registries.Address(location)
		prefix, fits := registries.MirrorPrefix(scope, location)
		if !fits {
			continue
		}
		mirror := rules.Mirror(location, "")
		added := endpoint{url: "https://" + path.Join(host, "v2", prefix), digestsOnly: !slices.Contains(source.ByTag, location), skipVerify: mirror.Insecure}
		if login := mirror.Login; login.Username != "" {
			added.authorization = "Basic " + base64.StdEncoding.EncodeToString([]byte(login.Username+":"+login.Password))
		}
		if at := slices.IndexFunc(endpoints, func(known endpoint) bool { return known.url == added.url }); at < 0 {
			endpoints = append(endpoints, added)
		} else if !added.digestsOnly {
			endpoints[at].digestsOnly = false
		}
	}
	return endpoints
}
