package agent

import (
	"cmp"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"strings"

	"github.com/winch-operator/winch/internal/hostspec"
)

const (
	logTailBytes  = 64 << 10
	maxQuoteRunes = 600
	redacted      = "[redacted]"
)

var (
	// errorLine matches an error of klog, logrus, slog, cobra and Go's runtime.
	errorLine = regexp.MustCompile(`^[EF]\d{4} |(?i:level"?[=:]"?(error|fatal|panic))|^(Error|panic|fatal error): `)
	// secrets have what precedes the secret as their first group, and what follows it as their second.
	secrets = []*regexp.Regexp{
		regexp.MustCompile(`(://)[^\s"]*(@)`),
		regexp.MustCompile(`\b((?:Bearer|Basic) )[\w+/=.~-]{8,}()`),
		regexp.MustCompile(`(?i)((?:password|secret|token)(?:=|\\?": ?)\\?"?)[^\s"\\&]+()`),
		regexp.MustCompile(`()\beyJ[\w.-]{16,}()`),
	}
)

func (h *host) logSize(service hostspec.Service) int64 {
	if info, err := h.sys.Stat(service.Log); err == nil {
		return info.Size()
	}
	return 0
}

// lastError gives the last error that a service has logged past an offset, or else its last line. It holds no secret.
func (h *host) lastError(service hostspec.Service, offset int64) string {
	size := h.logSize(service)
	if size < offset {
		offset = 0 // The log was rotated.
	}
	file, err := h.sys.Open(service.Log)
	if err != nil {
		return ""
	}
	defer file.Close()
	start := max(offset, size-logTailBytes)
	if _, err := file.Seek(start, io.SeekStart); err != nil {
		return ""
	}
	data, _ := io.ReadAll(io.LimitReader(file, logTailBytes))
	tail := string(data)
	if start > offset {
		_, tail, _ = strings.Cut(tail, "\n") // Half a line could hold half a secret, which nothing would recognise.
	}
	var last, failure string
	for line := range strings.Lines(tail) {
		if last = cmp.Or(strings.TrimSpace(line), last); errorLine.MatchString(line) {
			failure = last
		}
	}
	return hostspec.Text(fmt.Sprintf("%.*s", maxQuoteRunes, redact(cmp.Or(failure, last), service.Environment)))
}

// redact hides the passwords of a service's proxies, however they are quoted, and all that looks like a credential.
func redact(text string, environment []string) string {
	for _, entry := range environment {
		_, address, _ := strings.Cut(entry, "=")
		if _, rest, found := strings.Cut(address, "://"); found {
			address = rest
		}
		_, password, _ := strings.Cut(address[:max(strings.LastIndexByte(address, '@'), 0)], ":")
		if password != "" {
			decoded, _ := url.PathUnescape(password)
			text = strings.NewReplacer(password, redacted, cmp.Or(decoded, password), redacted).Replace(text)
		}
	}
	for _, secret := range secrets {
		text = secret.ReplaceAllString(text, "${1}"+redacted+"${2}")
	}
	return text
}

func quoteLog(service hostspec.Service, lastError string) string {
	if lastError == "" {
		return "read its log under " + logDir
	}
	return service.Log + " says: " + lastError
}
