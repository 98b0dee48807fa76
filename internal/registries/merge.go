package registries

import (
	"maps"
	"slices"
)

// mergeMirrors makes one order out of several lists of a source's mirrors, the same one as Linux nodes get.
// It keeps the order of every list where they agree. Where they leave a choice or contradict each other, the
// alphabet decides. The source comes after the mirrors of each list that does not place it.
func mergeMirrors(source string, lists [][]string) []string {
	// awaited holds, for each place that is not queued yet, the places that some list puts straight before it.
	awaited := map[string][]string{}
	for _, list := range lists {
		if !slices.Contains(list, source) {
			list = append(slices.Clone(list), source)
		}
		for i, place := range list {
			awaited[place] = append(awaited[place], list[max(i-1, 0):i]...)
		}
	}
	var order []string
	for done := 0; len(awaited) > 0; done++ {
		waiting := slices.Sorted(maps.Keys(awaited))
		for _, place := range waiting {
			if !slices.ContainsFunc(awaited[place], func(earlier string) bool { return !slices.Contains(order[:done], earlier) }) {
				order = append(order, place)
				delete(awaited, place)
			}
		}
		if len(order) == done { // Every place that is left waits for another.
			order = append(order, waiting[0])
			delete(awaited, waiting[0])
		}
	}
	if last := len(order) - 1; last >= 0 && order[last] == source {
		return order[:last] // It is tried last in any case.
	}
	return order
}
