package agent

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/winch-operator/winch/internal/hostspec"
)

var (
	errTooLong   = errors.New("the file is too long")
	errWrongHash = errors.New("the content does not match its SHA-256")
)

// disk adds the safe ways of reading, writing and deleting to the bare calls.
type disk struct{ files Files }

func (d disk) exists(path string) bool {
	_, err := d.files.Stat(path)
	return err == nil
}

func (d disk) read(path string, limit int64) ([]byte, error) {
	file, err := d.files.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%s: %w: the limit is %d bytes", path, errTooLong, limit)
	}
	return data, err
}

// fill creates a file and gives its hash. It leaves none behind when it fails.
func (d disk) fill(path string, content io.Reader) (string, error) {
	file, err := d.files.Create(path)
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	_, err = io.Copy(io.MultiWriter(file, hash), content)
	if closing := file.Close(); err == nil {
		err = closing
	}
	if err != nil {
		_ = d.files.Remove(path)
	}
	return hex.EncodeToString(hash.Sum(nil)), err
}

// write replaces a file in one step, and checks the content against wantHash if one is given.
// The file is born in a protected directory, so only administrators can ever open it. It is described there too,
// before anything else can have changed it.
func (d disk) write(path string, content io.Reader, wantHash string) (knownHash, error) {
	const draft = scratchDir + `\draft`
	if err := d.mkdirAll(scratchDir); err != nil {
		return knownHash{}, err
	}
	hash, err := d.fill(draft, content)
	if err != nil {
		return knownHash{}, err
	}
	info, err := d.files.Stat(draft)
	if wantHash != "" && hash != wantHash {
		err = errWrongHash
	}
	if err == nil {
		err = d.moveIn(path, draft)
	}
	if err != nil {
		_ = d.files.Remove(draft)
		return knownHash{}, err
	}
	return stamped(info, hash), nil
}

// moveIn gives a file its name by a rename inside its own directory. To a program that watches the directory, a file
// that comes from elsewhere is only created, and containerd loads no CNI file for that. A kill between the two
// steps leaves the path as it was, so the next pass makes both again.
// A new directory comes last and goes if the file fails, since an empty one lifts a registry's rules.
func (d disk) moveIn(path, draft string) error {
	part, dir := path+hostspec.PartSuffix, parent(path)
	isNew := !d.exists(dir)
	var err error
	if isNew {
		err = d.mkdirAll(dir)
	}
	if err == nil {
		err = d.files.Rename(draft, part)
	}
	if err == nil {
		err = d.replace(path, part)
	}
	if err != nil {
		_ = d.files.Remove(part)
		if isNew {
			_ = d.removeIfEmpty(dir)
		}
	}
	return err
}

func (d disk) replace(path, with string) error {
	err := d.files.Rename(with, path)
	// A running executable cannot be replaced, but it can be moved out of the way.
	if err != nil && isExecutable(path) && d.files.Rename(path, join(scratchDir, rand.Text())) == nil {
		return d.files.Rename(with, path)
	}
	return err
}

// absentDirs lists dir and those of its ancestors that do not exist, outermost first.
func (d disk) absentDirs(dir string) []string {
	if parent(dir) == "" || d.exists(dir) {
		return nil
	}
	return append(d.absentDirs(parent(dir)), dir)
}

func (d disk) mkdirAll(dir string) error {
	for _, absent := range d.absentDirs(dir) {
		if err := d.files.Mkdir(absent); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

// list gives the names in a directory, and none if it cannot be read.
func (d disk) list(dir string) []string {
	if dir == "" {
		return nil
	}
	entries, _ := d.files.ReadDir(dir)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}

func (d disk) removeFile(path string) error { return ignoreAbsent(d.files.Remove(path)) }

// removeIfEmpty leaves a directory that holds someone else's files.
func (d disk) removeIfEmpty(dir string) error {
	if len(d.list(dir)) > 0 {
		return nil
	}
	return d.removeFile(dir)
}

// removeTree tries the path itself first, so a link is deleted and never followed.
func (d disk) removeTree(path string) error {
	if d.removeFile(path) == nil {
		return nil
	}
	for _, name := range d.list(path) {
		if err := d.removeTree(join(path, name)); err != nil {
			return err
		}
	}
	return d.removeFile(path)
}

// sweep deletes what it can of a directory's entries. What is in use waits for a later sweep.
func (d disk) sweep(dir string, keep func(name string) bool) {
	for _, name := range d.list(dir) {
		if !keep(name) {
			_ = d.removeTree(join(dir, name))
		}
	}
}

func ignoreAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
