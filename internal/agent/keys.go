package agent

import (
	"bytes"
	"context"
	"encoding/binary"
	"reflect"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/winch-operator/winch/internal/hostspec"
)

const maxKeysBytes = 1 << 20

func (p *pass) authorizeKeys(context.Context) {
	// With no key to take their place, revoking others could lock the operator out.
	if p.live.Keys.Authorize == "" {
		return
	}
	current, err := p.read(hostspec.AuthorizedKeysPath, maxKeysBytes)
	if !p.check(wrap("reading the authorized keys", ignoreAbsent(err))) {
		return
	}
	if p.paused && !wentBack(current, p.live.Keys) {
		return
	}
	edited, options := editKeys(current, p.live.Keys, p.state.KeyOptions)
	if !p.dry && !reflect.DeepEqual(options, p.state.KeyOptions) {
		p.state.KeyOptions, p.unsaved = options, true
	}
	if !bytes.Equal(edited, current) {
		p.repair(hostspec.Change{Kind: hostspec.UpdateKeys}, func() error { return p.writeKeys(edited) })
	} else if p.thorough && !p.dry {
		p.check(wrap("protecting the authorized keys", p.sys.Protect(hostspec.AuthorizedKeysPath)))
	}
}

// wentBack reports whether a previous key has taken the place of the current one, as by a script that runs at each boot.
// A hold must not keep that: ending it takes a login.
func wentBack(file []byte, keys hostspec.Keys) bool {
	text, _ := decodeText(file)
	holds := func(key string) bool { return strings.Contains(text, key) }
	return !holds(keys.Authorize) && slices.ContainsFunc(keys.Revoke, holds)
}

// writeKeys protects the file before it has its name: sshd ignores one that other users could write.
func (h *host) writeKeys(content []byte) error {
	const draft = hostspec.AuthorizedKeysPath + hostspec.PartSuffix
	if _, err := h.fill(draft, bytes.NewReader(content)); err != nil {
		return err
	}
	if err := h.sys.Protect(draft); err != nil {
		return err
	}
	return h.sys.Rename(draft, hostspec.AuthorizedKeysPath)
}

// keyOptions are the limits, such as from=, that an administrator has put on Winch's key. The key keeps them when
// it is lost or replaced.
type keyOptions struct {
	// Lines has the options of each line that holds the key, with the space after them. A bare line has "".
	Lines []string `json:"lines,omitempty"`
	// Unknown says that the key was added before the agent had seen any of Winch's. The one that it revokes will tell.
	Unknown bool `json:"unknown,omitempty"`
}

func areBare(options []string) bool { return strings.Join(options, "") == "" }

// editKeys gives the file unchanged if it is right, and otherwise keeps every line that is not a key of Winch's.
func editKeys(file []byte, keys hostspec.Keys, known keyOptions) ([]byte, keyOptions) {
	text, wide := decodeText(file)
	var current, revoked, kept, others []string
	for line := range strings.Lines(text) {
		switch options, key := keyOn(line); {
		case key == keys.Authorize:
			current, kept = append(current, options), append(kept, line)
		case key != "" && slices.Contains(keys.Revoke, key):
			revoked = append(revoked, options)
		default:
			kept, others = append(kept, line), append(others, line)
		}
	}
	unknown := known.Unknown && areBare(current)
	switch {
	case !areBare(revoked) && (current == nil || unknown):
		known = keyOptions{Lines: revoked}
	case current != nil && revoked == nil && !wide:
		return file, keyOptions{current, unknown}
	case current != nil:
		return []byte(strings.Join(kept, "")), keyOptions{Lines: current}
	case known.Lines == nil:
		known = keyOptions{Lines: []string{""}, Unknown: revoked == nil}
	}

	edited, ending := strings.Join(others, ""), "\n"
	if strings.Contains(text, "\r\n") {
		ending = "\r\n"
	}
	if edited != "" && !strings.HasSuffix(edited, "\n") {
		edited += ending
	}
	for _, options := range known.Lines {
		edited += options + keys.Authorize + ending
	}
	return []byte(edited), known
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

// keyOn gives the options and the "<type> <base64>" of a line, without its comment. Each key's base64 starts with
// the length of its type, which is "AAAA".
func keyOn(line string) (options, key string) {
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
			return strings.Join(append(fields[:i-1:i-1], ""), " "), fields[i-1] + " " + fields[i]
		}
	}
	return "", ""
}
