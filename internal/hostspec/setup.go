package hostspec

import "time"

// SetupStep is an administrator's PowerShell script. A host runs it when its name or its hash is new there.
type SetupStep struct {
	Name string `json:"name"`
	// SHA256 is secret, since guesses of a password in the script can be tested against it.
	SHA256  string        `json:"sha256" secret:"true"`
	Timeout time.Duration `json:"timeout"`
	// Script is secret. A host keeps it only until it has run.
	Script []byte `json:"script,omitempty" secret:"true"`
}

// Same reports whether running one step makes the other needless.
func (s SetupStep) Same(other SetupStep) bool {
	return s.Name == other.Name && s.SHA256 == other.SHA256
}
