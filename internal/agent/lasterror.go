package agent

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/redact"
)

const (
	logTailBytes  = 64 << 10
	maxQuoteRunes = 600
)

// errorLine matches an error of klog, logrus, slog, cobra and Go's runtime.
var errorLine = regexp.MustCompile(`^[EF]\d{4} |(?i:level"?[=:]"?(error|fatal|panic))|^(Error|panic|fatal error): `)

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
	return hostspec.Text(fmt.Sprintf("%.*s", maxQuoteRunes, redact.Of(service).Line(cmp.Or(failure, last))))
}

func quoteLog(service hostspec.Service, lastError string) string {
	if lastError == "" {
		return "read its log under " + logDir
	}
	return service.Log + " says: " + lastError
}
