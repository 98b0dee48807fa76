//go:build windows

package winsys

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"

	"github.com/winch-operator/winch/internal/agent"
)

const servicingKey = `SOFTWARE\Microsoft\Windows\CurrentVersion\Component Based Servicing`

// restartKeys exist while Windows Update, or the component store, awaits a restart. Files that are to be renamed at
// the next boot do not count: virus scanners queue some all the time.
var restartKeys = []string{`SOFTWARE\Microsoft\Windows\CurrentVersion\WindowsUpdate\Auto Update\RebootRequired`, servicingKey + `\RebootPending`}

// Servicing reads the registry, and not Windows Update's own interface: that refuses an SSH login, and its history
// lacks what was installed by other means or came with the image.
func (system) Servicing() (servicing agent.Servicing, err error) {
	for _, path := range restartKeys {
		key, err := registry.OpenKey(registry.LOCAL_MACHINE, path, registry.QUERY_VALUE)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return servicing, fmt.Errorf(`open HKLM\%s: %w`, path, err)
		}
		servicing.RestartPending = true
		_ = key.Close()
	}
	servicing.LastUpdate, err = lastUpdate()
	return servicing, err
}

// lastUpdate finds the cumulative update that is in effect, by its package: Package_for_RollupFix~…~~BUILD.REVISION.….
func lastUpdate() (time.Time, error) {
	const packagesKey = servicingKey + `\Packages`
	revision, err := machineValue(versionKey, "UBR", registry.Key.GetIntegerValue)
	if err != nil {
		return time.Time{}, err
	}
	var packages []string
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, packagesKey, registry.ENUMERATE_SUB_KEYS)
	if err == nil {
		defer key.Close()
		packages, err = key.ReadSubKeyNames(0)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return time.Time{}, fmt.Errorf(`list HKLM\%s: %w`, packagesKey, err)
	}
	version := fmt.Sprintf("~%d.%d.", windows.RtlGetVersion().BuildNumber, revision)
	i := slices.IndexFunc(packages, func(name string) bool {
		return strings.HasPrefix(name, "Package_for_RollupFix~") && strings.Contains(name, version)
	})
	if i < 0 {
		return time.Time{}, nil
	}
	high, highErr := machineValue(packagesKey+`\`+packages[i], "InstallTimeHigh", registry.Key.GetIntegerValue)
	low, lowErr := machineValue(packagesKey+`\`+packages[i], "InstallTimeLow", registry.Key.GetIntegerValue)
	if err := errors.Join(highErr, lowErr); err != nil || high == 0 {
		return time.Time{}, err
	}
	installed := windows.Filetime{HighDateTime: uint32(high), LowDateTime: uint32(low)}
	return time.Unix(0, installed.Nanoseconds()), nil
}
