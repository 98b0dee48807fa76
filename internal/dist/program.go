package dist

import (
	"bytes"
	"debug/buildinfo"
	"fmt"
	"os"
	"strings"
)

// program is an executable, with what Go recorded in it.
type program struct {
	content []byte
	*buildinfo.BuildInfo
}

func readProgram(path string) (p program, err error) {
	if p.content, err = os.ReadFile(path); err != nil {
		return p, err
	}
	if p.BuildInfo, err = buildinfo.Read(bytes.NewReader(p.content)); err != nil {
		return p, fmt.Errorf("%s: %w", path, err)
	}
	return p, nil
}

func (p program) setting(key string) string {
	for _, setting := range p.Settings {
		if setting.Key == key {
			return setting.Value
		}
	}
	return ""
}

// platform is such as linux-amd64.
func (p program) platform() string { return p.setting("GOOS") + "-" + p.setting("GOARCH") }

func (p program) fips() bool { return strings.HasPrefix(p.setting("GOFIPS140"), "v") }
