// Package model runs the operator's lifecycle controller, state machine and ledger over a modelled fleet: with a fake
// clock, no I/O and seeded faults. An oracle that sees only the modelled world holds it to the promises.
package model
