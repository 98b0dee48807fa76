package keyring

import (
	"time"

	"golang.org/x/crypto/ssh"
)

// Beside its two halves, a key may have an entry for each of its dates. One more entry holds the current key's hash.
const (
	addedSuffix    = ".added"
	replacedSuffix = ".replaced"
	usedSuffix     = ".used"
	currentEntry   = "current"
)

var dateSuffixes = []string{addedSuffix, replacedSuffix, usedSuffix}

// Dates are the events in a key's life. Each is zero if it has not happened, or came before Winch kept dates.
type Dates struct {
	// Added and Replaced are when the key became cloud-private-key, and when it ceased to be.
	Added, Replaced time.Time
	// Used is when the newest Machine was created that first accepted this key.
	Used time.Time
}

// Dates gives the dates of a key.
func (r Ring) Dates(hash string) Dates {
	return Dates{Added: r.date(hash + addedSuffix), Replaced: r.date(hash + replacedSuffix), Used: r.date(hash + usedSuffix)}
}

// SetCurrent notes which key is cloud-private-key, and dates a change. Call it before Add, which makes the key known.
func (r Ring) SetCurrent(hash string, now time.Time) {
	previous := string(r[currentEntry])
	if previous == hash {
		return
	}
	if _, known := r[previous+publicSuffix]; known {
		r.setDate(previous+replacedSuffix, now)
	}
	if _, known := r[hash+publicSuffix]; !known {
		r.setDate(hash+addedSuffix, now)
	}
	delete(r, hash+replacedSuffix)
	r[currentEntry] = []byte(hash)
}

// NoteUse notes that a Machine created at that time first accepted an old key. The note outlives the Machine.
func (r Ring) NoteUse(hash string, created time.Time) {
	if _, known := r[hash+publicSuffix]; known && hash != string(r[currentEntry]) && created.After(r.date(hash+usedSuffix)) {
		r.setDate(hash+usedSuffix, created)
	}
}

// Fingerprint gives a key's fingerprint as ssh-keygen -l prints it, or "" if its public half cannot be read.
func (r Ring) Fingerprint(hash string) string {
	key, _, _, _, err := ssh.ParseAuthorizedKey(r[hash+publicSuffix])
	if err != nil {
		return ""
	}
	return ssh.FingerprintSHA256(key)
}

func (r Ring) date(entry string) time.Time {
	date, _ := time.Parse(time.RFC3339, string(r[entry]))
	return date
}

func (r Ring) setDate(entry string, date time.Time) {
	r[entry] = []byte(date.UTC().Format(time.RFC3339))
}
