package agent

import (
	"bytes"
	"context"
	"encoding/binary"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/winch-operator/winch/internal/hostspec"
)

const (
	authorizedKeysFile = `C:\ProgramData\ssh\administrators_authorized_keys`
	maxKeysBytes       = 1 << 20
)

func (p *pass) authorizeKeys(context.Context) {
	// With no key to take their place, revoking others could lock the operator out.
	if p.live.Keys.Authorize == "" {
		return
	}
	current, err := p.read(authorizedKeysFile, maxKeysBytes)
	if !p.check(wrap("reading the authorized keys", ignoreAbsent(err))) {
		return
	}
	if edited := editKeys(current, p.live.Keys); !bytes.Equal(edited, current) {
		p.repair(hostspec.Change{Kind: hostspec.UpdateKeys}, func() error { return p.writeKeys(edited) })
	} else if p.thorough && !p.dry {
		p.check(wrap("protecting the authorized keys", p.sys.Protect(authorizedKeysFile)))
	}
}

// writeKeys protects the file before it has its name: sshd ignores one that other users could write.
func (h *host) writeKeys(content []byte) error {
	const draft = authorizedKeysFile + hostspec.PartSuffix
	if _, err := h.fill(draft, bytes.NewReader(content)); err != nil {
		return err
	}
	if err := h.sys.Protect(draft); err != nil {
		return err
	}
	return h.sys.Rename(draft, authorizedKeysFile)
}

// editKeys gives the file unchanged if it is right, and otherwise keeps every line that is not a revoked key.
func editKeys(file []byte, keys hostspec.Keys) []byte {
	text, wide := decodeText(file)
	var kept strings.Builder
	authorized, changed := false, wide
	for line := range strings.Lines(text) {
		key := keyOn(line)
		if key != keys.Authorize && key != "" && slices.Contains(keys.Revoke, key) {
			changed = true
			continue
		}
		authorized = authorized || key == keys.Authorize
		kept.WriteString(line)
	}
	if authorized && !changed {
		return file
	}
	if !authorized {
		ending := "\n"
		if strings.Contains(text, "\r\n") {
			ending = "\r\n"
		}
		if kept.Len() > 0 && !strings.HasSuffix(kept.String(), "\n") {
			kept.WriteString(ending)
		}
		kept.WriteString(keys.Authorize + ending)
	}
	return []byte(kept.String())
}

// decodeText drops a byte order mark, and reads the UTF-16 that Windows PowerShell writes and sshd cannot read.
func decodeText(file []byte) (text string, wide bool) {
	if file, wide = bytes.CutPrefix(file, []byte{0xff, 0xfe}); wide {
		units := make([]uint16, len(file)/2)
		for i := range units {
			units[i] = binary.LittleEndian.Uint16(file[2*i:])
		}
		file = []byte(string(utf16.Decode(units)))
	}
	return strings.TrimLeft(string(file), "\ufeff"), wide
}

// keyOn gives the "<type> <base64>" of a line, without its options and comment. Each key's base64 starts with
// the length of its type, which is "AAAA".
func keyOn(line string) string {
	quoted, escaped := false, false
	var fields []string
	for field := range strings.FieldsFuncSeq(line, func(r rune) bool {
		if r == '"' && !escaped {
			quoted = !quoted
		}
		escaped = r == '\\'
		return !quoted && strings.ContainsRune(" \t\r\n", r)
	}) {
		fields = append(fields, field)
	}
	for i := 1; i < min(len(fields), 3) && !strings.HasPrefix(fields[0], "#"); i++ {
		if strings.HasPrefix(fields[i], "AAAA") {
			return fields[i-1] + " " + fields[i]
		}
	}
	return ""
}
