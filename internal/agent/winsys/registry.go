//go:build windows

package winsys

import (
	"errors"
	"fmt"
	"io/fs"

	"golang.org/x/sys/windows/registry"
)

// machineValue reads a value under HKEY_LOCAL_MACHINE with one of registry.Key's getters. An absent one reads as zero.
func machineValue[T any](path, name string, get func(registry.Key, string) (T, uint32, error)) (value T, err error) {
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, path, registry.QUERY_VALUE)
	if err == nil {
		defer key.Close()
		value, _, err = get(key, name)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return value, fmt.Errorf(`read %s of HKLM\%s: %w`, name, path, err)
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
