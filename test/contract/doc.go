// Package contract holds one suite of what agent.System promises. It runs against the simulated host and against the
// native back end under Wine, so that the simulation cannot drift from Windows unnoticed.
package contract
