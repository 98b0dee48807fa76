//go:build windows

package winsys

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// endPatience bounds the wait for a terminated process, which lasts until its pending I/O is cancelled.
const endPatience = 30 * time.Second

// process is held by a handle, so its ID cannot pass to another.
type process struct {
	handle windows.Handle
	parent uint32
}

type processes []process

func (system) EndProcesses(ctx context.Context, executable string) error {
	running, err := findProcesses(func(entry *windows.ProcessEntry32) bool { return runs(entry, executable) })
	if err != nil {
		return err
	}
	defer running.release()
	if err := running.end(ctx); err != nil {
		return fmt.Errorf("end %s: %w", executable, err)
	}
	return nil
}

// serviceProcesses finds the process that the manager names and, where the command is a wrapper such as
// kube-log-runner, both the program among its arguments and the wrapper above that. Other children are not the
// service's: containerd's shims must outlive it.
func serviceProcesses(name string, id uint32) (processes, error) {
	config, err := readConfig(name)
	if err != nil || len(config.Command) == 0 {
		return nil, err
	}
	wrapped, err := findProcesses(func(entry *windows.ProcessEntry32) bool {
		return slices.ContainsFunc(config.Command[1:], func(argument string) bool { return runs(entry, argument) })
	})
	if err != nil {
		return nil, err
	}
	others, err := findProcesses(func(entry *windows.ProcessEntry32) bool {
		wraps := slices.ContainsFunc(wrapped, func(child process) bool { return child.parent == entry.ProcessID })
		return id != 0 && entry.ProcessID == id || wraps && runs(entry, config.Command[0])
	})
	if err != nil {
		wrapped.release()
		return nil, err
	}
	return append(wrapped, others...), nil
}

func findProcesses(wanted func(*windows.ProcessEntry32) bool) (found processes, err error) {
	snapshot, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPPROCESS, 0)
	if err != nil {
		return nil, fmt.Errorf("list the processes: %w", err)
	}
	defer windows.Close(snapshot)
	entry := windows.ProcessEntry32{Size: uint32(unsafe.Sizeof(windows.ProcessEntry32{}))}
	for err = windows.Process32First(snapshot, &entry); err == nil; err = windows.Process32Next(snapshot, &entry) {
		if entry.ProcessID == windows.GetCurrentProcessId() || !wanted(&entry) {
			continue
		}
		handle, err := windows.OpenProcess(windows.PROCESS_TERMINATE|windows.SYNCHRONIZE, false, entry.ProcessID)
		if errors.Is(err, windows.ERROR_INVALID_PARAMETER) {
			continue // It has exited since the snapshot.
		}
		if err != nil {
			found.release()
			return nil, fmt.Errorf("open process %d: %w", entry.ProcessID, err)
		}
		found = append(found, process{handle: handle, parent: entry.ParentProcessID})
	}
	if !errors.Is(err, windows.ERROR_NO_MORE_FILES) {
		found.release()
		return nil, fmt.Errorf("list the processes: %w", err)
	}
	return found, nil
}

// runs compares whole paths: another product's program of the same name is left alone.
func runs(entry *windows.ProcessEntry32, executable string) bool {
	if !strings.EqualFold(windows.UTF16ToString(entry.ExeFile[:]), filepath.Base(executable)) {
		return false
	}
	handle, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, entry.ProcessID)
	if err != nil {
		return false
	}
	defer windows.Close(handle)
	var image [windows.MAX_PATH]uint16
	size := uint32(len(image))
	return windows.QueryFullProcessImageName(handle, 0, &image[0], &size) == nil &&
		strings.EqualFold(windows.UTF16ToString(image[:size]), executable)
}

func (all processes) exited() (bool, error) {
	for _, process := range all {
		if event, err := windows.WaitForSingleObject(process.handle, 0); event != windows.WAIT_OBJECT_0 {
			return false, err
		}
	}
	return true, nil
}

func (all processes) end(ctx context.Context) error {
	var refusals error
	for _, process := range all {
		// A process that is already exiting refuses too, so only the wait tells.
		refusals = errors.Join(refusals, windows.TerminateProcess(process.handle, 1))
	}
	ctx, cancel := context.WithTimeout(ctx, endPatience)
	defer cancel()
	if err := poll(ctx, all.exited); err != nil {
		return fmt.Errorf("a process does not exit: %w", errors.Join(err, refusals))
	}
	return nil
}

func (all processes) release() {
	for _, process := range all {
		_ = windows.Close(process.handle)
	}
}
