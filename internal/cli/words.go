package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"
)

// count gives "1 host" or "2 hosts".
func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// some joins the first few items, and counts the rest.
func some(items []string) string {
	const shown = 5
	if len(items) <= shown {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
}

// short abbreviates a hash.
func short(hash string) string {
	const digits = 12
	return hash[:min(len(hash), digits)]
}

func orNone(text string) string { return cmp.Or(text, "<none>") }

func age(since time.Time) string {
	if since.IsZero() {
		return ""
	}
	// The operator's clock may be ahead of this one.
	return duration.HumanDuration(max(0, time.Since(since)))
}
