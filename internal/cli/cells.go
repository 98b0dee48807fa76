package cli

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"
)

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
