package process

import (
	"errors"
	"os"
	"path/filepath"
)

// WriteFiles makes a private directory with the files, by name, that a child will read.
func WriteFiles(dir string, files map[string][]byte) error {
	err := os.MkdirAll(dir, 0o700)
	for name, content := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	return err
}
