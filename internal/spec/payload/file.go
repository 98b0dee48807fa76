package payload

import (
	"archive/tar"
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/gzip"

	"github.com/winch-operator/winch/internal/hostspec"
)

const (
	// maxPadding bounds what may follow the end of a tar archive.
	maxPadding = 1 << 20
	bufferSize = 128 << 10
)

var errTooLarge = fmt.Errorf("it is over the limit of %d MiB", hostspec.MaxBlobBytes>>20)

// file is a program as it lies on disk.
type file struct {
	path string
	blob hostspec.Blob
}

// readProgram hashes a program in either layout, and shows its unpacked bytes to observer.
func readProgram(dir string, place place, observer io.Writer) (file, error) {
	plain := filepath.Join(dir, place.folder, string(place.program))
	for _, path := range []string{plain + archiveSuffix, plain} {
		blob, err := readBlob(path, path != plain, observer)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return file{}, fmt.Errorf("%s is damaged: %w", path, err)
		}
		return file{path: path, blob: blob}, nil
	}
	return file{}, fmt.Errorf("%s, plain or as %s: %w", plain, archiveSuffix, fs.ErrNotExist)
}

func readBlob(path string, archive bool, observer io.Writer) (hostspec.Blob, error) {
	source, size, err := openRegular(path)
	if err != nil {
		return hostspec.Blob{}, err
	}
	defer source.Close()
	if size > hostspec.MaxBlobBytes {
		return hostspec.Blob{}, errTooLarge
	}

	hash := sha256.New()
	read := copyProgram
	if archive {
		read = unpackProgram
	}
	if err := read(io.MultiWriter(hash, observer), bufio.NewReaderSize(source, bufferSize)); err != nil {
		return hostspec.Blob{}, err
	}
	return hostspec.Blob{SHA256: hex.EncodeToString(hash.Sum(nil)), Size: size, Archive: archive}, nil
}

// openRegular looks before it opens, because opening a pipe would wait for ever.
func openRegular(path string) (*os.File, int64, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, 0, err
	}
	if !info.Mode().IsRegular() {
		return nil, 0, errors.New("it is not a regular file")
	}
	source, err := os.Open(path)
	return source, info.Size(), err
}

func copyProgram(to io.Writer, from io.Reader) error {
	size, err := io.Copy(to, from)
	if err == nil && size == 0 {
		return errors.New("it is empty")
	}
	return err
}

func unpackProgram(to io.Writer, from io.Reader) error {
	unzipped, err := gzip.NewReader(from)
	if err != nil {
		return err
	}
	archive := tar.NewReader(unzipped)
	entry, err := archive.Next()
	switch {
	case err != nil:
		return err
	case entry.Typeflag != tar.TypeReg:
		return errors.New("its entry is not a regular file")
	case entry.Size > hostspec.MaxBlobBytes:
		return errTooLarge
	}
	if err := copyProgram(to, archive); err != nil {
		return err
	}
	if _, err := archive.Next(); err == nil {
		return errors.New("it has more than one entry")
	} else if !errors.Is(err, io.EOF) {
		return err
	}
	// gzip checks its checksum only at the end of the stream.
	if _, err := io.CopyN(io.Discard, unzipped, maxPadding); err == nil {
		return errors.New("data follows the end of the archive")
	} else if !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}
