package hostspec

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
)

// Fingerprints has a digest for each service that pods depend on, of all that would make it restart. By comparing
// two, the operator can say what a revision will do to a host without asking the host.
type Fingerprints map[string]string

// Fingerprints gives those of the core's services.
func (c *Core) Fingerprints() Fingerprints {
	all, critical := Fingerprints{}, Fingerprints{}
	for _, service := range c.Services {
		hash := sha256.New()
		fmt.Fprintf(hash, "%q %q", service.Command, service.Environment)
		for _, name := range service.DependsOn {
			fmt.Fprintln(hash, name, all[name])
		}
		for _, file := range c.Files {
			if !slices.Contains(service.Reads, file.Path) && !slices.Contains(service.Helpers, file.Path) {
				continue
			}
			fmt.Fprintf(hash, "%q %q", file.Path, file.Content)
			if file.Blob != nil {
				fmt.Fprint(hash, file.Blob.SHA256)
			}
		}
		all[service.Name] = fmt.Sprintf("%.4x", hash.Sum(nil))
		if service.Critical {
			critical[service.Name] = all[service.Name]
		}
	}
	return critical
}

// Restarts names the services that stop on the way to the next core. The node must be drained for any of them.
func (f Fingerprints) Restarts(next Fingerprints) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f)), func(name string) bool { return f[name] == next[name] })
}
