package agent

import "strings"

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
