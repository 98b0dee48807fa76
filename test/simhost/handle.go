package simhost

import (
	"io"
	"io/fs"
)

// handle is an open file. While it lasts, the file can be neither renamed nor removed.
type handle struct {
	process *Process
	file    *node
	offset  int64
	// written is the event that closing records. It is empty for a file that is only read.
	written EventKind
	// public says that anyone could have opened the file too, whatever has been done to its permissions since.
	public bool
	// shared says that the handle keeps nobody from anything.
	shared bool
}

func (p *Process) hold(file *node, written EventKind) *handle {
	open := &handle{process: p, file: file, written: written, public: !file.private}
	file.opened++
	p.handles[open] = true
	return open
}

func (f *handle) use(op string, act func(h *Host) error) error {
	return f.process.call(func(h *Host) error {
		if !f.process.handles[f] {
			return fs.ErrClosed
		}
		if err := act(h); err != nil {
			return &fs.PathError{Op: op, Path: f.file.path(), Err: err}
		}
		return nil
	})
}

func (f *handle) ReadAt(into []byte, offset int64) (read int, end error) {
	if err := f.use("read", func(*Host) error {
		read, end = f.file.content.ReadAt(into, offset)
		return nil
	}); err != nil {
		return 0, err
	}
	return read, end
}

func (f *handle) WriteAt(data []byte, offset int64) (int, error) {
	if err := f.use("write", func(h *Host) error { return h.disk.write(f.file, data, offset) }); err != nil {
		return 0, err
	}
	return len(data), nil
}

func (f *handle) Read(into []byte) (int, error) {
	read, err := f.ReadAt(into, f.offset)
	f.offset += int64(read)
	if read > 0 {
		return read, nil
	}
	return 0, err
}

func (f *handle) Seek(offset int64, whence int) (int64, error) {
	err := f.use("seek", func(*Host) error {
		f.offset = offset + map[int]int64{io.SeekCurrent: f.offset, io.SeekEnd: f.file.content.size}[whence]
		return nil
	})
	return f.offset, err
}

func (f *handle) Write(data []byte) (int, error) {
	written, err := f.WriteAt(data, f.offset)
	f.offset += int64(written)
	return written, err
}

func (f *handle) Close() error {
	return f.use("close", func(*Host) error {
		f.release()
		return nil
	})
}

func (f *handle) release() {
	delete(f.process.handles, f)
	if !f.shared {
		f.file.opened--
	}
	if f.written != "" {
		f.process.host.wrote(f.file, f.written, f.public)
	}
}

func (f *handle) loseUnflushed() {
	if f.written != "" {
		f.process.host.expose(f.file, f.public)
		f.process.host.disk.truncate(f.file)
	}
}
