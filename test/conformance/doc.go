// Package conformance gives what Winch renders to the real programs that will read it, as far as they run on Linux.
package conformance
