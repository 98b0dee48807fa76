package cli

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// bundle is a gzipped tar archive that several goroutines fill. It takes its name only once it is whole, and only its
// owner can read it.
type bundle struct {
	dest string
	file *os.File
	zip  *gzip.Writer

	mu  sync.Mutex
	tar *tar.Writer
	// err is the first failure to write.
	err error
}

func newBundle(dest string) (*bundle, error) {
	if info, err := os.Stat(dest); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a plain file", dest)
	}
	file, err := os.CreateTemp(filepath.Dir(dest), "."+filepath.Base(dest)+".*")
	if err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", dest, errors.Unwrap(err))
	}
	zip, _ := gzip.NewWriterLevel(file, gzip.BestSpeed) // The level is valid.
	return &bundle{dest: dest, file: file, zip: zip, tar: tar.NewWriter(zip)}, nil
}

// add gives the bundle's first failure, whichever call met it.
func (b *bundle) add(name string, content []byte) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.err == nil {
		b.err = b.tar.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: int64(len(content)), ModTime: time.Now().Truncate(time.Second)})
	}
	if b.err == nil {
		_, b.err = b.tar.Write(content)
	}
	return b.err
}

func (b *bundle) finish() error {
	if err := errors.Join(b.err, b.tar.Close(), b.zip.Close(), b.file.Close()); err != nil {
		return err
	}
	return os.Rename(b.file.Name(), b.dest)
}

// discard does nothing to a bundle that is finished.
func (b *bundle) discard() {
	_ = b.file.Close()
	_ = os.Remove(b.file.Name())
}
