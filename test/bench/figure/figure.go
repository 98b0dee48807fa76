// Package figure prints what a benchmark has measured, and fails it when a target is missed.
package figure

import (
	"fmt"
	"strconv"
	"testing"
)

// Figure is one measurement.
type Figure struct {
	What  string
	Value float64
	Unit  string
}

// Of names a measurement.
func Of(what string, value float64, unit string) Figure { return Figure{what, value, unit} }

// Show prints a figure that has no target.
func (f Figure) Show() { f.print("figure", "") }

// AtMost prints a figure beside its upper bound.
func (f Figure) AtMost(b *testing.B, limit float64) { f.judge(b, f.Value <= limit, "at most", limit) }

// AtLeast prints a figure beside its lower bound.
func (f Figure) AtLeast(b *testing.B, limit float64) { f.judge(b, f.Value >= limit, "at least", limit) }

func (f Figure) judge(b *testing.B, met bool, bound string, limit float64) {
	verdict := "met"
	if !met {
		verdict = "MISSED"
		b.Fail()
	}
	f.print(verdict, fmt.Sprintf(" (target: %s %s)", bound, f.amount(limit)))
}

// print goes round the benchmark's own log, which keeps only ten lines.
func (f Figure) print(verdict, target string) {
	fmt.Printf("%-7s %s: %s%s\n", verdict, f.What, f.amount(f.Value), target)
}

func (f Figure) amount(value float64) string {
	text := strconv.FormatFloat(value, 'f', 2, 64)
	if value == float64(int64(value)) {
		text = strconv.FormatInt(int64(value), 10)
	}
	if f.Unit == "" {
		return text
	}
	return text + " " + f.Unit
}
