package simhost

import (
	"errors"
	"io"
	"io/fs"
	"strings"
)

func (p *Process) onPath(op, path string, act func(h *Host) error) error {
	if err := p.call(act); err != nil {
		return &fs.PathError{Op: op, Path: path, Err: err}
	}
	return nil
}

// Open implements agent.Files.
func (p *Process) Open(path string) (io.ReadSeekCloser, error) {
	open, err := p.open(path)
	if err != nil {
		return nil, err
	}
	return open, nil
}

// OpenShared implements agent.Diagnostics. The disk has no links.
func (p *Process) OpenShared(path string) (io.ReadSeekCloser, error) {
	var open *handle
	if err := p.onPath("open", path, func(h *Host) error {
		file, err := h.disk.findFile(path)
		if err == nil {
			open = &handle{process: p, file: file, shared: true}
			p.handles[open] = true
		}
		return err
	}); err != nil {
		return nil, err
	}
	return open, nil
}

func (p *Process) open(path string) (open *handle, err error) {
	err = p.onPath("open", path, func(h *Host) error {
		file, err := h.disk.findFile(path)
		if err == nil {
			open = p.hold(file, "")
		}
		return err
	})
	return open, err
}

// Create implements agent.Files.
func (p *Process) Create(path string) (io.WriteCloser, error) {
	open, err := p.create(path, FileWritten, true)
	if err != nil {
		return nil, err
	}
	return open, nil
}

func (p *Process) create(path string, written EventKind, truncate bool) (open *handle, err error) {
	err = p.onPath("create", path, func(h *Host) error {
		file, err := h.disk.touch(path)
		if err != nil {
			return err
		}
		if file.running > 0 {
			return ErrInUse
		}
		if truncate {
			h.disk.truncate(file)
		}
		open = p.hold(file, written)
		if written == FileUploaded {
			h.record(Event{Kind: UploadStarted, Subject: file.path()})
		}
		return nil
	})
	return open, err
}

// Stat implements agent.Files.
func (p *Process) Stat(path string) (info fs.FileInfo, err error) {
	err = p.onPath("stat", path, func(h *Host) error {
		found, err := h.disk.find(path)
		if err == nil {
			info = found.info()
		}
		return err
	})
	return info, err
}

// ReadDir implements agent.Files.
func (p *Process) ReadDir(path string) (entries []fs.DirEntry, err error) {
	infos, err := p.list(path)
	for _, info := range infos {
		entries = append(entries, fs.FileInfoToDirEntry(info))
	}
	return entries, err
}

func (p *Process) list(path string) (infos []fs.FileInfo, err error) {
	err = p.onPath("readdir", path, func(h *Host) error {
		found, err := h.disk.find(path)
		if err != nil {
			return err
		}
		if !found.IsDir() {
			return errors.New("the path is not a directory")
		}
		infos = found.list()
		return nil
	})
	return infos, err
}

// Rename implements agent.Files.
func (p *Process) Rename(from, to string) error { return p.rename(from, to, true) }

func (p *Process) rename(from, to string, replace bool) error {
	return p.onPath("rename", from+" to "+to, func(h *Host) error {
		err := h.disk.rename(from, to, replace)
		if err == nil {
			h.record(Event{Kind: FileRenamed, Subject: to, Detail: from})
		}
		return err
	})
}

// Remove implements agent.Files.
func (p *Process) Remove(path string) error {
	return p.onPath("remove", path, func(h *Host) error {
		err := h.disk.remove(path)
		if err == nil {
			h.record(Event{Kind: FileRemoved, Subject: path})
		}
		return err
	})
}

// Mkdir implements agent.Files.
func (p *Process) Mkdir(path string) error { return p.mkdir(path, true) }

func (p *Process) mkdir(path string, private bool) error {
	return p.onPath("mkdir", path, func(h *Host) error {
		made, err := h.disk.mkdir(path)
		if err == nil && private {
			made.private = true
		}
		return err
	})
}

// Protect implements agent.Files.
func (p *Process) Protect(path string) error {
	return p.onPath("protect", path, func(h *Host) error {
		found, err := h.disk.find(path)
		if err == nil {
			found.walk(func(n *node) { n.private = true })
		}
		return err
	})
}

// MkdirAll makes directories as an ordinary program does, with the permissions that they inherit.
func (p *Process) MkdirAll(path string) error {
	return p.onPath("mkdir", path, func(h *Host) error {
		_, err := h.disk.mkdirAll(path)
		return err
	})
}

// ReadFile reads a whole file.
func (p *Process) ReadFile(path string) (data []byte, err error) {
	err = p.onPath("open", path, func(h *Host) error {
		data, err = h.readFile(path)
		return err
	})
	return data, err
}

// WriteFile replaces, in one step, a file in a directory that exists.
func (p *Process) WriteFile(path string, data []byte) error { return p.store(path, data, true) }

// AppendFile adds, in one step, to a file in a directory that exists.
func (p *Process) AppendFile(path string, data []byte) error { return p.store(path, data, false) }

func (p *Process) store(path string, data []byte, truncate bool) error {
	return p.onPath("write", path, func(h *Host) error {
		if file, err := h.disk.find(path); err == nil && file.running > 0 {
			return ErrInUse
		}
		return h.writeFile(path, data, truncate)
	})
}

// Dir gives the directory of a Windows path.
func Dir(path string) string { return path[:strings.LastIndexAny(path, `\/`)+1] }
