package agent

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/winch-operator/winch/internal/hostspec"
)

// The store keeps a verified, unpacked copy of each payload file, from which the file is swapped in and repaired.

var (
	errBlobMissing = errors.New("the host has no sound copy, so the operator must send it again")
	errBadArchive  = errors.New("the upload is not an archive of one file")
)

func storedBlob(hash string) string { return join(blobDir, hash) }

func blobFiles(core *hostspec.Core) []hostspec.File {
	return slices.DeleteFunc(slices.Clone(core.Files), func(file hostspec.File) bool { return file.Blob == nil })
}

func blobHashes(core *hostspec.Core) (hashes []string) {
	for _, file := range blobFiles(core) {
		hashes = append(hashes, file.Blob.SHA256)
	}
	return hashes
}

// holds says that the host has a file's bytes, in place or in the store.
func (h *host) holds(file hostspec.File) bool {
	return h.isStored(file.Blob.SHA256) || h.digest(file.Path) == file.Blob.SHA256
}

func (h *host) isStored(hash string) bool { return h.trusted && h.digest(storedBlob(hash)) == hash }

// stage brings the blobs of core into the store, and says whether all of them are there.
func (c *command) stage(core *hostspec.Core) (complete bool, err error) {
	if err := c.update(func(s *state) { s.Staged = blobHashes(core) }); err != nil {
		return false, err
	}
	complete = true
	for _, file := range blobFiles(core) {
		if err := c.storeFromPlace(file); err != nil {
			return false, err
		}
		if upload := c.inbox.blob(file.Blob.SHA256); c.exists(upload) {
			if err := c.storeUpload(upload, *file.Blob); err != nil {
				return false, wrap("staging "+file.Path, err)
			}
		}
		complete = complete && c.isStored(file.Blob.SHA256)
	}
	return complete, nil
}

// storeFromPlace spares the upload of a file that the host has already.
func (h *host) storeFromPlace(file hostspec.File) error {
	hash := file.Blob.SHA256
	if h.isStored(hash) || h.digest(file.Path) != hash {
		return nil
	}
	return wrap("keeping a copy of "+file.Path, h.copyVerified(storedBlob(hash), file.Path, hash))
}

// storeUpload consumes an upload. A bad one is dropped, and so is reported as missing again.
func (h *host) storeUpload(upload string, blob hostspec.Blob) error {
	if !h.isStored(blob.SHA256) {
		switch err := h.unpack(upload, blob); {
		case errors.Is(err, errWrongHash) || errors.Is(err, errBadArchive):
			h.log.Info("dropping a damaged upload", "blob", blob.SHA256, "cause", err.Error())
		case err != nil:
			return err
		}
	}
	return h.removeFile(upload)
}

func (h *host) unpack(upload string, blob hostspec.Blob) error {
	file, err := h.sys.Open(upload)
	if err != nil {
		return err
	}
	defer file.Close()
	var content io.Reader = file
	if blob.Archive {
		if content, err = openArchive(file); err != nil {
			return err
		}
	}
	return h.writeVerified(storedBlob(blob.SHA256), content, blob.SHA256)
}

// openArchive gives the bytes of an archive's entry. The entry's name is never used, so it can lead nowhere.
func openArchive(packed io.Reader) (io.Reader, error) {
	unzipped, err := gzip.NewReader(packed)
	if err != nil {
		return nil, errBadArchive
	}
	archive := tar.NewReader(unzipped)
	entry, err := archive.Next()
	if err != nil || entry.Typeflag != tar.TypeReg {
		return nil, errBadArchive
	}
	if entry.Size > hostspec.MaxBlobBytes {
		return nil, fmt.Errorf("%w: it unpacks to %d bytes, and the limit is %d", errBadArchive, entry.Size, hostspec.MaxBlobBytes)
	}
	return archiveEntry{archive}, nil
}

// archiveEntry tells a fault in the archive from one in writing its content.
type archiveEntry struct{ archive io.Reader }

func (e archiveEntry) Read(p []byte) (int, error) {
	n, err := e.archive.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = errBadArchive
	}
	return n, err
}

// restore puts a payload file in place from the store.
func (h *host) restore(file hostspec.File) error {
	stored := storedBlob(file.Blob.SHA256)
	err := h.copyVerified(file.Path, stored, file.Blob.SHA256)
	if errors.Is(err, errWrongHash) {
		return errors.Join(errBlobMissing, h.removeFile(stored))
	}
	return err
}
