package agent

import (
	"slices"
	"strings"
)

// Windows ignores case in paths and in the names of services, and so do these.

func containsFold(list []string, item string) bool {
	return slices.ContainsFunc(list, func(other string) bool { return strings.EqualFold(item, other) })
}

// withFold appends the items that the list lacks.
func withFold(list []string, items ...string) []string {
	for _, item := range items {
		if !containsFold(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// withoutFold leaves the list itself as it is.
func withoutFold(list []string, item string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(other string) bool { return strings.EqualFold(item, other) })
}
