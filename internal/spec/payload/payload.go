// Package payload reads the directory of Windows programs that match the cluster's release.
// Files are streamed, never held in memory.
package payload

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/winch-operator/winch/internal/hostspec"
)

// maxReaders bounds the buffers that loading holds at once.
const maxReaders = 4

// Payload is a verified payload directory.
type Payload struct {
	hashes         map[Program]string
	byHash         map[string]file
	digest         string
	kubeletVersion string
}

// Load reads every program once, to hash and verify it.
func Load(dir string) (*Payload, error) {
	sums, err := readSums(dir)
	if err != nil {
		return nil, unusable(err)
	}

	var stamps versionScanner
	files, faults := make([]file, len(layout)), make([]error, len(layout))
	var readers errgroup.Group
	readers.SetLimit(min(maxReaders, runtime.GOMAXPROCS(0)))
	for i, place := range layout {
		observer := io.Discard
		if place.program == Kubelet {
			observer = &stamps
		}
		readers.Go(func() error {
			files[i], faults[i] = readProgram(dir, place, observer)
			return nil
		})
	}
	_ = readers.Wait() // Faults are taken in layout order, so that the same payload gives the same message.

	p := &Payload{hashes: map[Program]string{}, byHash: map[string]file{}}
	digest := sha256.New()
	for i, place := range layout {
		if place.optional && errors.Is(faults[i], fs.ErrNotExist) {
			continue
		}
		if faults[i] != nil {
			return nil, unusable(faults[i])
		}
		hash := files[i].blob.SHA256
		if err := sums.verify(place.program, hash); err != nil {
			return nil, unusable(err)
		}
		p.hashes[place.program], p.byHash[hash] = hash, files[i]
		fmt.Fprintln(digest, hash, place.program)
	}
	if p.kubeletVersion, err = readVersion(dir, stamps.version); err != nil {
		return nil, unusable(err)
	}
	p.digest = hex.EncodeToString(digest.Sum(nil))
	return p, nil
}

func unusable(cause error) error {
	return fmt.Errorf("the payload is unusable: %w; check the image and the log of the init container \"payload\"", cause)
}

// Digest identifies the programs, however they are packed.
func (p *Payload) Digest() string { return p.digest }

// KubeletVersion is the version that the kubelet reports, such as v1.36.2+a80dac2.
func (p *Payload) KubeletVersion() string { return p.kubeletVersion }

// Blob describes a program to the agent. It fails for one that serves a single platform and is absent.
func (p *Payload) Blob(program Program) (hostspec.Blob, error) {
	hash, found := p.hashes[program]
	if !found {
		return hostspec.Blob{}, unusable(fmt.Errorf("it lacks %s, which this platform needs", program))
	}
	return p.byHash[hash].blob, nil
}

// Open gives the bytes that travel for the blob with that hash.
func (p *Payload) Open(hash string) (io.ReadCloser, error) {
	file, found := p.byHash[hash]
	if !found {
		return nil, fmt.Errorf("no payload file has the hash %q: %w", hash, fs.ErrNotExist)
	}
	return os.Open(file.path)
}
