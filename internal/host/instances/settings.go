package instances

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/winch-operator/winch/internal/names"
)

// MaxValueLength is the size in bytes of the longest value that is read.
const MaxValueLength = 512

const rightForm = "write username=<name>, followed if need be by port=<number> and pool=<name>"

// A user name may hold spaces but no equals sign, so each setting runs up to the next word that has one.
var settingStart = regexp.MustCompile(`(?:^|[\s\p{Z},;])([A-Za-z][\w-]*)[\s\p{Z}]*=`)

// readSettings fills in the user name, port and pool from an entry's value.
func (e *Entry) readSettings(value string) error {
	if len(value) > MaxValueLength {
		return fmt.Errorf("the value is longer than the limit of %d bytes", MaxValueLength)
	}
	value = trim(value)
	starts := settingStart.FindAllStringSubmatchIndex(value, -1)
	if len(starts) == 0 || starts[0][0] > 0 {
		return errors.New("the value does not start with username=")
	}
	seen := map[string]bool{}
	for i, start := range starts {
		end := len(value)
		if i+1 < len(starts) {
			end = starts[i+1][0]
		}
		name := strings.ToLower(value[start[2]:start[3]])
		if seen[name] {
			return fmt.Errorf("%s is given twice", name)
		}
		seen[name] = true
		if err := e.set(name, trim(value[start[1]:end])); err != nil {
			return err
		}
	}
	if e.Username == "" {
		return errors.New("the value has no user name")
	}
	return nil
}

func (e *Entry) set(name, text string) error {
	switch name {
	case "username":
		e.Username = text
		return checkUsername(text)
	case "port":
		port, err := strconv.ParseUint(text, 10, 16)
		if err != nil || port == 0 {
			return errors.New("the port is not a number from 1 to 65535")
		}
		e.Port = uint16(port)
		return nil
	case "pool":
		if e.Pool = strings.ToLower(text); !names.IsPool(e.Pool) {
			return errors.New("the pool's name is not up to 63 letters, digits and hyphens")
		}
		return nil
	default:
		return fmt.Errorf("there is no setting %.32q", name)
	}
}

func checkUsername(name string) error {
	forbidden := func(r rune) bool {
		return !unicode.IsPrint(r) || r == utf8.RuneError || strings.ContainsRune(`"/[]:;|=,+*?<>`, r)
	}
	if i := strings.IndexFunc(name, forbidden); i >= 0 {
		r, _ := utf8.DecodeRuneInString(name[i:])
		return fmt.Errorf("a Windows user name cannot hold %q", r)
	}
	if domain, user, found := strings.Cut(name, `\`); found && (domain == "" || user == "" || strings.Contains(user, `\`)) {
		return errors.New(`a domain account is DOMAIN\user, with one backslash`)
	}
	return nil
}

// trim drops the separators around a setting, and a byte order mark.
func trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(",;\ufeff", r) })
}
