package agent

import (
	"fmt"
	"slices"
	"strings"

	"github.com/winch-operator/winch/internal/hostspec"
)

// maxPathLength is what every Windows program can open.
const maxPathLength = 259

// validate refuses a request before any of it is stored, where it would fail on every pass.
func validate(request hostspec.Request) error {
	if !slices.Contains([]hostspec.Verb{hostspec.Plan, hostspec.Apply, hostspec.Reboot, hostspec.Remove, hostspec.Patch, hostspec.Hold}, request.Verb) {
		return fmt.Errorf("the verb %q is unknown", request.Verb)
	}
	if !slices.Contains([]hostspec.HoldKind{hostspec.NoHold, hostspec.HoldPaused, hostspec.HoldMaintenance}, request.Hold) {
		return fmt.Errorf("the hold %q is unknown", request.Hold)
	}
	d := desired{core: orEmpty(request.Spec.Core), live: request.Spec.Live}
	paths := slices.Clone(d.core.Directories)
	for _, file := range d.files() {
		if file.Blob != nil && !hostspec.IsSHA256(file.Blob.SHA256) {
			return fmt.Errorf("the spec gives %q a malformed hash", file.Path)
		}
		if containsFold(paths, file.Path) {
			return fmt.Errorf("the spec lists %q twice", file.Path)
		}
		paths = append(paths, file.Path)
	}
	for _, path := range paths {
		if !isPlainPath(path) {
			return fmt.Errorf("the spec's path %q is not a plain absolute Windows path of at most %d characters", path, maxPathLength)
		}
	}
	for _, step := range d.core.Setup {
		if step.SHA256 != hashOf(step.Script) || step.Timeout <= 0 {
			return fmt.Errorf("the spec's setup step %q needs a deadline and a script that has its hash", step.Name)
		}
	}
	for _, service := range d.core.Services {
		if service.Name == "" || strings.EqualFold(service.Name, ServiceName) || len(service.Command) == 0 {
			return fmt.Errorf("the spec's service %q needs a name of its own and a command", service.Name)
		}
	}
	return nil
}

func isPlainPath(path string) bool {
	parts := strings.Split(strings.TrimSuffix(path, `\`), `\`)
	if len(path) > maxPathLength || len(parts) < 2 || len(parts[0]) != 2 || parts[0][1] != ':' {
		return false
	}
	return !slices.ContainsFunc(parts[1:], func(part string) bool {
		// Windows drops a trailing dot or space, and two dots climb out of the directory.
		return part == "" || part != strings.TrimRight(part, ". ") ||
			strings.ContainsFunc(part, func(r rune) bool { return r < ' ' || strings.ContainsRune(`<>:"/|?*`, r) })
	})
}
