package agent

import (
	"slices"
	"strings"
)

// Paths are Windows paths wherever the agent runs, so path/filepath does not serve.

func join(dir, name string) string { return dir + `\` + name }

// parent gives "" for a drive.
func parent(path string) string {
	path = strings.TrimSuffix(path, `\`)
	return path[:max(strings.LastIndexByte(path, '\\'), 0)]
}

func base(path string) string { return path[strings.LastIndexByte(path, '\\')+1:] }

// within reports whether path is dir or lies below it.
func within(path, dir string) bool {
	return strings.HasPrefix(strings.ToLower(path)+`\`, strings.ToLower(strings.TrimSuffix(dir, `\`))+`\`)
}

func isExecutable(path string) bool { return strings.HasSuffix(strings.ToLower(path), ".exe") }

// containsFold looks for a path or a service's name as Windows does.
func containsFold(list []string, item string) bool {
	return slices.ContainsFunc(list, func(other string) bool { return strings.EqualFold(item, other) })
}

func withFold(list []string, items ...string) []string {
	for _, item := range items {
		if !containsFold(list, item) {
			list = append(list, item)
		}
	}
	return list
}

func withoutFold(list []string, item string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(other string) bool { return strings.EqualFold(item, other) })
}
