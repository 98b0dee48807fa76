package remote

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"time"

	"github.com/pkg/sftp"

	"github.com/winch-operator/winch/internal/hostspec"
)

// An upload holds one packet in memory, and a goroutine for each write that awaits its answer.
const (
	// packetBytes is three of SSH's. The OpenSSH of Windows Server 2019 fails a write of over 100 KiB.
	packetBytes = 96 << 10
	// widePipeline fills the 2 MiB window of an SSH channel.
	widePipeline   = 22
	narrowPipeline = 2
	// maxWideUploads keep 16 MiB in flight, which fills 1 Gbit/s at a round trip of over 100 ms.
	maxWideUploads = 8
	widePatience   = 2 * time.Second
)

// wideUploads bounds the memory of all uploads together. Taking turns in it lets the first hosts get on while the
// rest are sent theirs. An upload that gets no place soon goes narrow, so hosts that are slow or hang block nobody.
var wideUploads = make(chan struct{}, maxWideUploads)

// ErrDiskFull says that the host refused a write. SFTP gives no cause, but once a file is open there is hardly another.
var ErrDiskFull = errors.New("the host could not store an upload: free some space on the disk that holds the login's home directory")

// Source is a file to send.
type Source struct {
	SHA256 string
	// Size counts the bytes that Open gives.
	Size int64
	Open func() (io.ReadCloser, error)
}

// FileSource gives a file of the operator's as a source.
func FileSource(path string) (Source, error) {
	file, err := os.Open(path)
	if err != nil {
		return Source{}, err
	}
	defer file.Close()
	hash := sha256.New()
	size, err := io.Copy(hash, file)
	if err != nil {
		return Source{}, err
	}
	return Source{SHA256: hex.EncodeToString(hash.Sum(nil)), Size: size, Open: func() (io.ReadCloser, error) { return os.Open(path) }}, nil
}

// Upload puts blobs in the inbox, and skips those that are there.
func (h *Host) Upload(ctx context.Context, blobs ...Source) error {
	return h.call(ctx, func(files *sftp.Client) error {
		for _, blob := range blobs {
			if err := h.deliver(files, blob.SHA256+hostspec.BlobSuffix, blob); err != nil {
				return err
			}
		}
		return nil
	})
}

func inInbox(name string) string { return path.Join(hostspec.Inbox, name) }

// deliver gives a file its name only once it is whole, so a cut costs no more than the file that was on its way.
func (h *Host) deliver(files *sftp.Client, name string, source Source) error {
	if info, err := files.Stat(inInbox(name)); err == nil {
		if info.Size() == source.Size {
			return nil
		}
		if err := discard(files, name); err != nil {
			return err
		}
	}
	content, err := source.Open()
	if err != nil {
		return fmt.Errorf("reading %s: %w", name, err)
	}
	defer content.Close()
	part := name + hostspec.PartSuffix
	if err := h.write(files, part, content, source.Size); err != nil {
		return err
	}
	if err := files.Rename(inInbox(part), inInbox(name)); err != nil {
		return fmt.Errorf("naming %s: %w", name, err)
	}
	return nil
}

func (h *Host) write(files *sftp.Client, name string, content io.Reader, size int64) error {
	file, err := create(files, name)
	if err != nil {
		return fmt.Errorf("creating %s in the login's home directory: %w", inInbox(name), err)
	}
	sent, err := h.send(file, content, size)
	if err = errors.Join(err, file.Close()); err == nil && sent == size {
		return nil
	}
	_ = discard(files, name)
	var refusal *sftp.StatusError
	switch {
	case errors.As(err, &refusal):
		return ErrDiskFull
	case err == nil:
		return fmt.Errorf("%s has %d bytes instead of %d", name, sent, size)
	}
	return fmt.Errorf("sending %s: %w", name, err)
}

func create(files *sftp.Client, name string) (*sftp.File, error) {
	const flags = os.O_WRONLY | os.O_CREATE | os.O_TRUNC
	file, err := files.OpenFile(inInbox(name), flags)
	if !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	_ = files.Mkdir(hostspec.Inbox) // Another call may be making it too.
	return files.OpenFile(inInbox(name), flags)
}

func (h *Host) send(file *sftp.File, content io.Reader, size int64) (sent int64, err error) {
	if size < packetBytes {
		// Most files are small, and need neither goroutines nor a whole packet's buffer.
		return io.Copy(struct{ io.Writer }{file}, io.LimitReader(content, size+1))
	}
	depth, release := h.pipeline(size)
	defer release()
	return file.ReadFromWithConcurrency(content, depth)
}

// pipeline says how many writes of one upload may be in flight.
func (h *Host) pipeline(size int64) (depth int, release func()) {
	packets := int(min(size/packetBytes+1, widePipeline))
	if packets > narrowPipeline {
		select {
		case wideUploads <- struct{}{}:
			return packets, func() { <-wideUploads }
		case <-time.After(widePatience):
		case <-h.closed: // As it is once the call's context ends. The first write then fails.
		}
	}
	return min(packets, narrowPipeline), func() {}
}

func discard(files *sftp.Client, name string) error {
	if err := files.Remove(inInbox(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("deleting %s: %w", inInbox(name), err)
	}
	return nil
}
