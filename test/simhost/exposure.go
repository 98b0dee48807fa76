package simhost

import (
	"bytes"
	"slices"
)

// exposure is what a file held while a user who is no administrator could read it.
type exposure struct {
	path    string
	content content
}

func (h *Host) expose(file *node, public bool) {
	frozen := file.content.freeze()
	if !public {
		return
	}
	// A log that only grows needs one entry, not one for each line.
	if file.exposure == nil {
		file.exposure = &exposure{path: file.path()}
		h.exposures = append(h.exposures, file.exposure)
	}
	file.exposure.content = frozen
}

// Exposed names the files that ever held the text while a user who is no administrator could read them.
func (h *Host) Exposed(text string) []string {
	h.mu.Lock()
	defer h.unlock()
	var paths []string
	for _, e := range h.exposures {
		if bytes.Contains(e.content.bytes(), []byte(text)) {
			paths = append(paths, e.path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// Private reports whether a path exists and is for administrators alone.
func (h *Host) Private(path string) bool {
	h.mu.Lock()
	defer h.unlock()
	found, err := h.disk.find(path)
	return err == nil && found.private
}
