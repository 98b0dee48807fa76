package simhost

import "io/fs"

// ReadFile reads a file off the disk.
func (h *Host) ReadFile(path string) ([]byte, error) {
	h.mu.Lock()
	defer h.unlock()
	data, err := h.readFile(path)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return data, nil
}

// WriteFile overwrites or makes a file, and its directories. Like a failing disk, it spares no running executable.
func (h *Host) WriteFile(path string, data []byte) error {
	h.mu.Lock()
	defer h.unlock()
	_, err := h.disk.mkdirAll(Dir(path))
	if err == nil {
		err = h.writeFile(path, data, true)
	}
	if err != nil {
		return &fs.PathError{Op: "write", Path: path, Err: err}
	}
	return nil
}

// SetFreeBytes fills or frees the disk until that much room is left.
func (h *Host) SetFreeBytes(free int64) {
	h.mu.Lock()
	defer h.unlock()
	h.disk.free = free
}

func (h *Host) readFile(path string) ([]byte, error) {
	file, err := h.disk.findFile(path)
	if err != nil {
		return nil, err
	}
	return file.content.bytes(), nil
}

func (h *Host) writeFile(path string, data []byte, truncate bool) error {
	file, err := h.disk.touch(path)
	if err != nil {
		return err
	}
	if truncate {
		h.disk.truncate(file)
	}
	defer h.wrote(file, FileWritten, !file.private)
	return h.disk.write(file, data, file.content.size)
}

func (h *Host) wrote(file *node, kind EventKind, public bool) {
	h.expose(file, public)
	h.record(Event{Kind: kind, Subject: file.path(), Bytes: file.content.size})
}
