package hostspec

import (
	"regexp"
	"strings"
	"unicode"
)

// Limits on what passes between the operator and the agent.
const (
	MaxRequestBytes = 32 << 20
	MaxReplyBytes   = 256 << 10
	// MaxBlobBytes bounds a payload file once it is unpacked.
	MaxBlobBytes = 1 << 30
	// MaxTextBytes bounds each text in a status, and MaxListLength each list.
	MaxTextBytes  = 1024
	MaxListLength = 128
	maxNameBytes  = 253
)

var (
	dnsName = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`)
	hexHash = regexp.MustCompile(`^[0-9a-f]{64}$`)
)

// IsName reports whether Kubernetes accepts name for a Node.
func IsName(name string) bool { return len(name) <= maxNameBytes && dnsName.MatchString(name) }

// IsSHA256 reports whether hash is a SHA-256 in lower-case hex.
func IsSHA256(hash string) bool { return hexHash.MatchString(hash) }

// Text makes any text fit for a status: one printable line within MaxTextBytes.
func Text(text string) string {
	words := strings.FieldsFunc(strings.ToValidUTF8(text, "?"), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	line := strings.Join(words, " ")
	if len(line) > MaxTextBytes {
		const more = "..."
		line = strings.ToValidUTF8(line[:MaxTextBytes-len(more)], "") + more
	}
	return line
}
