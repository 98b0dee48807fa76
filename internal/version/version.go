// Package version holds the version of this build.
package version

// Version is set by the linker.
var Version = "0.0.0-dev"
