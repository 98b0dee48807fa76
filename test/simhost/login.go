package simhost

import (
	"bytes"
	"errors"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
)

// AuthorizedKeysPath is the one file in which sshd looks for an administrator's keys.
const AuthorizedKeysPath = `C:\ProgramData\ssh\administrators_authorized_keys`

func (h *Host) resetKeys(lines []string) {
	file, err := h.disk.touch(AuthorizedKeysPath)
	if err != nil {
		return
	}
	file.private = true
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(strings.TrimSpace(line) + "\r\n")
	}
	// On a full disk the script fails, as it would on Windows.
	_ = h.writeFile(AuthorizedKeysPath, []byte(text.String()), true)
}

func (h *Host) authorizedKeys() []string {
	text, _ := h.readFile(AuthorizedKeysPath)
	lines := []string{}
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// door takes the logins of one boot. A handshake that outlives the boot leaves no trace on the next.
type door struct {
	*Host
	during *boot
}

func (d door) check(client ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
	d.mu.Lock()
	defer d.unlock()
	if d.boot != d.during {
		return nil, ErrKilled
	}
	if err := d.admit(client.User(), key); err != nil {
		d.record(Event{Kind: LoginRefused, Subject: client.User(), Detail: err.Error()})
		return nil, err
	}
	return &ssh.Permissions{}, nil
}

// open runs before the client is answered, so whoever is logged in is already in the journal.
func (d door) open(client ssh.ConnMetadata, key ssh.PublicKey, granted *ssh.Permissions, _ string) (*ssh.Permissions, error) {
	d.mu.Lock()
	defer d.unlock()
	if d.boot != d.during {
		return nil, ErrKilled
	}
	d.record(Event{Kind: LoggedIn, Subject: client.User(), Detail: ssh.FingerprintSHA256(key)})
	return granted, nil
}

func (h *Host) admit(user string, key ssh.PublicKey) error {
	domain, account := splitLogin(user)
	wantDomain, wantAccount := splitLogin(h.config.User)
	// A host that names no domain stands for a member of any.
	if fold(account) != fold(wantAccount) || (wantDomain != "" && fold(domain) != fold(wantDomain)) {
		return errors.New("no such user")
	}
	if time.Now().Before(h.knobs.RefuseLoginsUntil) {
		return errors.New("the first-boot script has not finished")
	}
	if file, err := h.disk.find(AuthorizedKeysPath); err != nil || !file.private {
		return errors.New("the key file is missing, or others than administrators have access to it")
	}
	for _, line := range h.authorizedKeys() {
		authorized, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
		if err == nil && bytes.Equal(authorized.Marshal(), key.Marshal()) {
			return nil
		}
	}
	return errors.New("the key is not authorized")
}

func splitLogin(user string) (domain, account string) {
	if domain, account, found := strings.Cut(user, `\`); found {
		return domain, account
	}
	account, domain, _ = strings.Cut(user, "@")
	return domain, account
}
