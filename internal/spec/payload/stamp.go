package payload

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
)

const (
	maxStampSize = 128
	// versionFile names the kubelet's version for a build in which the scanner finds none, or a wrong one.
	versionFile = "kubelet-version"
)

var (
	stampStart = []byte("v1.")
	stamp      = regexp.MustCompile(`^(v1\.\d{1,4}\.\d{1,4}(?:[-+][0-9A-Za-z.+-]+)?)\x00`)
)

// readVersion gives the version that the payload states, or else the one that was found in the kubelet.
func readVersion(dir, stamped string) (string, error) {
	text, stated, err := readNote(dir, versionFile)
	switch {
	case err != nil:
		return "", err
	case !stated && stamped == "":
		return "", fmt.Errorf("%s holds no version that Winch can find, so write it, such as v1.34.3, to the file %s at the top of the payload", Kubelet, versionFile)
	case !stated:
		return stamped, nil
	}
	// The output of `kubelet --version` will do.
	version := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "kubernetes ")
	version = "v" + strings.TrimPrefix(version, "v")
	if match := stamp.FindStringSubmatch(version + "\x00"); match == nil || match[1] != version {
		return "", fmt.Errorf("%s must hold one version, such as v1.34.3, in UTF-8", versionFile)
	}
	return version, nil
}

// versionScanner finds the version in a stream of a Kubernetes executable.
//
// A build with -trimpath leaves its linker flags out of the build information, but it stamps the version into
// two variables, and the linker stores each as a string of its own that ends in NUL. No other version looks
// like that: ordinary strings are stored once and unterminated, and those of modules end in a tab.
type versionScanner struct {
	version string
	// previous is the last candidate seen. The linker sorts by size, so the two stamps are neighbours.
	previous string
	// pending is the end of the stream so far, from where a stamp could still be incomplete.
	pending []byte
}

func (s *versionScanner) Write(data []byte) (int, error) {
	if s.version != "" {
		return len(data), nil
	}
	s.pending = append(s.pending, data...)
	rest := s.pending
	for s.version == "" {
		at := bytes.Index(rest, stampStart)
		if at < 0 {
			rest = rest[max(0, len(rest)-len(stampStart)):]
			break
		}
		rest = rest[at:]
		window := rest[:min(len(rest), maxStampSize)]
		if len(window) < maxStampSize && bytes.IndexByte(window, 0) < 0 {
			break
		}
		rest = rest[s.consider(window):]
	}
	s.pending = append(s.pending[:0], rest...)
	return len(data), nil
}

// consider looks at what may be a stamp, and says how many bytes it has dealt with.
func (s *versionScanner) consider(window []byte) int {
	match := stamp.FindSubmatch(window)
	if match == nil {
		return 1
	}
	if string(match[1]) == s.previous {
		s.version = s.previous
	}
	s.previous = string(match[1])
	return len(match[0])
}
