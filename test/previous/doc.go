// Package previous upgrades from the previous release and goes back to it. It runs that release's real operator and
// its agent's real code, which `make build-real` builds from the repository's history, on simulated hosts.
package previous
