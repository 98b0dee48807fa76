package hostspec

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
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

// A pool's own part has keys of its own, so that it can be told without the payload.
const (
	poolPrefix     = "pool/"
	settingsPrefix = poolPrefix + "settings/"
	setupPrefix    = poolPrefix + "setup/"
)

// PoolFingerprints gives those of a pool's own part: its settings for a service, and its setup steps.
func PoolFingerprints(service string, settings []byte, setup []SetupStep) Fingerprints {
	own := Fingerprints{}
	if len(settings) > 0 {
		own[settingsPrefix+service] = fmt.Sprintf("%.4x", sha256.Sum256(settings))
	}
	for _, step := range setup {
		own[setupPrefix+step.Name] = fmt.Sprintf("%.8s", step.SHA256)
	}
	return own
}

// WithPool adds the pool's own part of other fingerprints to those of the core that pools share.
func (f Fingerprints) WithPool(other Fingerprints) Fingerprints {
	all := Fingerprints{}
	maps.Copy(all, other)
	maps.DeleteFunc(all, func(key, _ string) bool { return !strings.HasPrefix(key, poolPrefix) })
	maps.Copy(all, f)
	return all
}

// Disruptions names what happens on the way to the next core. The node must be drained for any of it.
// It is empty if nothing is known of the present one.
func (f Fingerprints) Disruptions(next Fingerprints) (changes []Change) {
	if len(f) == 0 {
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(f.WithPool(next))) {
		change := RestartService.Of(strings.TrimPrefix(key, settingsPrefix))
		step, isStep := strings.CutPrefix(key, setupPrefix)
		if isStep {
			change = RunSetup.Of(step)
		}
		// A step that is dropped is not undone.
		if dropped := isStep && next[key] == ""; f[key] != next[key] && !dropped && !slices.Contains(changes, change) {
			changes = append(changes, change)
		}
	}
	return changes
}
