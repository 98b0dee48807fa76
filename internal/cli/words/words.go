// Package words puts counts and lists into the plugin's sentences.
package words

import (
	"fmt"
	"strconv"
	"strings"
)

// Shown is how many items of a long list are named.
const Shown = 5

// Count gives "1 host" or "2 hosts".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// Some joins the first few items, and counts the rest.
func Some(items []string) string {
	if len(items) <= Shown {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:Shown], ", "), len(items)-Shown)
}
