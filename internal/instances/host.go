package instances

import (
	"net/netip"
	"regexp"
	"strings"
)

const (
	maxNameLength = 253
	badAddress    = "the key is neither an IPv4 address (four numbers up to 255, no leading zeros) nor a DNS name; " +
		"write an entry as 10.1.42.1: username=Administrator"
)

var (
	// Windows allows underscores in a computer's name, and its DNS servers serve them.
	label = regexp.MustCompile(`^[a-z0-9_]([a-z0-9_-]{0,61}[a-z0-9_])?$`)
	// No name ends in a number, so one that does is a mistyped address.
	endsInNumber = regexp.MustCompile(`(^|\.)[0-9]+$`)
)

// Host gives the one spelling of a key, or "" if it is neither an IPv4 address nor a DNS name.
func Host(key string) string {
	host := strings.TrimSuffix(strings.ToLower(strings.TrimSpace(key)), ".")
	if address, err := netip.ParseAddr(host); err == nil && address.Is4() {
		return host
	}
	if len(host) > maxNameLength || endsInNumber.MatchString(host) {
		return ""
	}
	for part := range strings.SplitSeq(host, ".") {
		if !label.MatchString(part) {
			return ""
		}
	}
	return host
}
