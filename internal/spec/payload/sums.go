package payload

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
)

const (
	sumsFile = "sha256sum"
	// MaxSumsSize bounds the list of hashes.
	MaxSumsSize = 64 << 10
)

// sumLine is a hash, then a path of which only the last element counts.
var sumLine = regexp.MustCompile(`^([0-9a-fA-F]{64})\s+\*?(?:.*[/\\])?([^/\\]+)$`)

// sums holds the hashes of the unpacked programs. It is nil for a payload that comes without a list.
type sums map[Program]string

func readSums(dir string) (sums, error) {
	text, found, err := readNote(dir, sumsFile)
	if !found {
		return nil, err
	}
	return parseSums(text)
}

// readNote reads a small text file that a payload may lack.
func readNote(dir, name string) (text string, found bool, err error) {
	path := filepath.Join(dir, name)
	source, size, err := openRegular(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", false, nil
	}
	if err != nil {
		return "", false, fmt.Errorf("%s: %w", path, err)
	}
	defer source.Close()
	if size > MaxSumsSize {
		return "", false, fmt.Errorf("%s is over the limit of %d KiB", path, MaxSumsSize>>10)
	}
	data, err := io.ReadAll(source)
	return strings.TrimPrefix(string(data), "\ufeff"), err == nil, err
}

func parseSums(text string) (sums, error) {
	listed := sums{}
	for i, line := range strings.Split(text, "\n") {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		match := sumLine.FindStringSubmatch(line)
		if match == nil {
			return nil, fmt.Errorf("line %d of %s is not a SHA-256 hash and a file name", i+1, sumsFile)
		}
		listed[Program(match[2])] = strings.ToLower(match[1])
	}
	return listed, nil
}

func (s sums) verify(program Program, hash string) error {
	listed, found := s[program]
	switch {
	case s == nil:
		return nil
	case !found:
		return fmt.Errorf("%s does not list %s", sumsFile, program)
	case listed != hash:
		return fmt.Errorf("%s is damaged: its hash is %s, and %s lists %s", program, hash, sumsFile, listed)
	}
	return nil
}
