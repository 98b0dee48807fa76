package agent

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"io/fs"
	"strings"
)

// knownHash is a file's hash for as long as its size and time stay the same.
type knownHash struct {
	Size     int64  `json:"size"`
	Modified int64  `json:"modified"`
	SHA256   string `json:"sha256"`
}

func hashOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// digest gives a file's hash, or "" for one that cannot be read.
func (h *host) digest(path string) string {
	info, err := h.sys.Stat(path)
	if err != nil {
		return ""
	}
	if known, ok := h.state.Hashes[strings.ToLower(path)]; ok && known == stamped(info, known.SHA256) {
		return known.SHA256
	}
	file, err := h.sys.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return ""
	}
	sum := hex.EncodeToString(hash.Sum(nil))
	h.state.Hashes[strings.ToLower(path)], h.unsaved = stamped(info, sum), true
	return sum
}

// writeVerified writes a file that must have a hash, and remembers that it has.
func (h *host) writeVerified(path string, content io.Reader, hash string) error {
	known, err := h.write(path, content, hash)
	if err == nil {
		h.state.Hashes[strings.ToLower(path)], h.unsaved = known, true
	}
	return err
}

func (h *host) copyVerified(to, from, hash string) error {
	source, err := h.sys.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	return h.writeVerified(to, source, hash)
}

func stamped(info fs.FileInfo, hash string) knownHash {
	return knownHash{Size: info.Size(), Modified: info.ModTime().UnixNano(), SHA256: hash}
}
