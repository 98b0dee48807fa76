// Package version says what this build is.
package version

import (
	"crypto/fips140"
	"runtime/debug"
	"slices"
	"strings"
)

// Version is set by the linker, or else taken from the module's version, as after `go install`.
var Version string

func init() {
	if Version != "" {
		return
	}
	Version = "0.0.0-dev"
	if build, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(build.Main.Version, "v") {
		Version = build.Main.Version[1:]
	}
}

// FIPS reports whether the program was built on a frozen version of Go's cryptographic module, and runs in its FIPS mode.
// GODEBUG alone can turn that mode on in the ordinary build, whose module nobody has validated.
func FIPS() bool {
	build, ok := debug.ReadBuildInfo()
	return ok && fips140.Enabled() && slices.ContainsFunc(build.Settings, func(setting debug.BuildSetting) bool {
		return setting.Key == "GOFIPS140" && strings.HasPrefix(setting.Value, "v")
	})
}
