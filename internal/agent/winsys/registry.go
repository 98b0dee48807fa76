//go:build windows

package winsys

import (
	"errors"
	"fmt"
	"io/fs"

	"golang.org/x/sys/windows/registry"
)

// machineValue reads a value under HKEY_LOCAL_MACHINE with one of registry.Key's getters. An absent one reads as zero.
func machineValue[T any](path, name string, get func(registry.Key, string) (T, uint32, error)) (T, error) {
	key := openMachineKey(path)
	defer key.close()
	return valueOf(key, name, get)
}

// machineKey is opened once for several values. A failure to open it is that of each.
type machineKey struct {
	path   string
	handle registry.Key
	err    error
}

func openMachineKey(path string) machineKey {
	handle, err := registry.OpenKey(registry.LOCAL_MACHINE, path, registry.QUERY_VALUE)
	return machineKey{path, handle, err}
}

func (k machineKey) close() {
	if k.err == nil {
		_ = k.handle.Close()
	}
}

func valueOf[T any](key machineKey, name string, get func(registry.Key, string) (T, uint32, error)) (value T, err error) {
	if err = key.err; err == nil {
		value, _, err = get(key.handle, name)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return value, fmt.Errorf(`read %s of HKLM\%s: %w`, name, key.path, err)
	}
	return value, nil
}

func deleteMachineValue(path, name string) error {
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, path, registry.SET_VALUE)
	if err == nil {
		defer key.Close()
		err = key.DeleteValue(name)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf(`delete %s of HKLM\%s: %w`, name, path, err)
	}
	return nil
}
