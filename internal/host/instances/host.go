package instances

import (
	"net/netip"
	"strings"
)

const (
	maxNameLength  = 253
	maxLabelLength = 63
	digits         = "0123456789"
	// Windows allows underscores in a computer's name, and its DNS servers serve them.
	nameCharacters = "abcdefghijklmnopqrstuvwxyz_-." + digits

	badAddress = "the key is neither an IPv4 address (four numbers up to 255, no leading zeros) nor a DNS name; " +
		"write an entry as 10.1.42.1: username=Administrator"
)

// Host gives the one spelling of a key, or "" if it is neither an IPv4 address nor a DNS name.
func Host(key string) string {
	host := strings.TrimSuffix(strings.ToLower(strings.TrimSpace(key)), ".")
	// No name ends in a number, so one that does is meant as an address.
	if strings.Trim(host[strings.LastIndexByte(host, '.')+1:], digits) == "" {
		if address, err := netip.ParseAddr(host); err != nil || !address.Is4() {
			return ""
		}
	}
	if len(host) > maxNameLength || strings.Trim(host, nameCharacters) != "" {
		return ""
	}
	for label := range strings.SplitSeq(host, ".") {
		if label == "" || len(label) > maxLabelLength || strings.Trim(label, "-") != label {
			return ""
		}
	}
	return host
}
