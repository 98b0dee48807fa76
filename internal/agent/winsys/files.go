//go:build windows

package winsys

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/windows"

	"github.com/winch-operator/winch/internal/agent"
)

// busyPatience outlasts a virus scanner or a reader that has a file open for a moment.
const busyPatience = time.Second

func (system) Open(path string) (io.ReadSeekCloser, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return file, nil
}

func (system) Create(path string) (io.WriteCloser, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, markDiskFull(err)
	}
	return flushedFile{file}, nil
}

func (system) Stat(path string) (fs.FileInfo, error) { return os.Stat(path) }

func (system) ReadDir(path string) ([]fs.DirEntry, error) { return os.ReadDir(path) }

func (system) MkdirAll(path string) error { return markDiskFull(os.MkdirAll(path, 0o755)) }

// Rename also writes the file's time anew, unchanged, so that it counts as modified. The kubelet watches its client CA
// by name, takes no notice of a file that is renamed to that name, and would never read it again. Windows does not
// promise any other notification for the file that is replaced.
func (system) Rename(from, to string) error {
	if err := whenFree(func() error { return os.Rename(from, to) }); err != nil {
		return markDiskFull(err)
	}
	if info, err := os.Stat(to); err == nil {
		_ = os.Chtimes(to, time.Time{}, info.ModTime()) // The file has its name whatever comes of this.
	}
	return nil
}

func (system) Remove(path string) error {
	return whenFree(func() error { return os.Remove(path) })
}

// whenFree repeats a change that another process's open handle may be blocking.
func whenFree(change func() error) (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), busyPatience)
	defer cancel()
	_ = poll(ctx, func() (bool, error) {
		err = change()
		return !errors.Is(err, windows.ERROR_SHARING_VIOLATION) && !errors.Is(err, windows.ERROR_ACCESS_DENIED), nil
	})
	return err
}

type flushedFile struct{ file *os.File }

func (f flushedFile) Write(data []byte) (int, error) {
	n, err := f.file.Write(data)
	return n, markDiskFull(err)
}

func (f flushedFile) Close() error {
	return markDiskFull(errors.Join(f.file.Sync(), f.file.Close()))
}

func markDiskFull(err error) error {
	if errors.Is(err, windows.ERROR_DISK_FULL) || errors.Is(err, windows.ERROR_HANDLE_DISK_FULL) {
		return fmt.Errorf("%w: %w", agent.ErrDiskFull, err)
	}
	return err
}
