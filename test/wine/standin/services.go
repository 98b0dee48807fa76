//go:build windows

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
	"unsafe"

	"github.com/Microsoft/hcsshim"
	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/svc"
	"golang.org/x/sys/windows/svc/mgr"
)

const (
	crashPoll = 250 * time.Millisecond
	// startTime is how long a program must last for its end not to count as a failed start.
	startTime = 2 * time.Second
	// crashCode is the exit code of a program that was ended on purpose.
	crashCode = 137
	// recoveryDelay is the first of the agent's recovery actions, which Wine accepts and forgets.
	recoveryDelay = time.Second
	// setStatusAccess is Wine's own right, with which any process may speak for a service.
	setStatusAccess = 0x8000
)

// manager stays open, because under Wine connecting costs more than any call.
var manager = sync.OnceValue(func() windows.Handle {
	connected, err := mgr.Connect()
	if err != nil {
		log.Fatal(err)
	}
	return connected.Handle
})

// statuses gives every service's, by name.
func statuses() (map[string]windows.SERVICE_STATUS_PROCESS, error) {
	buffer := make([]byte, 1<<13)
	var needed, count uint32
	err := windows.EnumServicesStatusEx(manager(), windows.SC_ENUM_PROCESS_INFO, windows.SERVICE_WIN32, windows.SERVICE_STATE_ALL,
		&buffer[0], uint32(len(buffer)), &needed, &count, nil, nil)
	all := map[string]windows.SERVICE_STATUS_PROCESS{}
	for _, listed := range unsafe.Slice((*windows.ENUM_SERVICE_STATUS_PROCESS)(unsafe.Pointer(&buffer[0])), count) {
		all[windows.UTF16PtrToString(listed.ServiceName)] = listed.ServiceStatusProcess
	}
	return all, err
}

// reportCrashes does what Wine's service manager does not: it would go on calling a service Running for ever.
func reportCrashes() {
	watched := map[string]uint32{}
	for ; ; time.Sleep(crashPoll) {
		all, _ := statuses()
		for name, status := range all {
			if svc.State(status.CurrentState) != svc.Stopped && status.ProcessId != 0 && watched[name] != status.ProcessId {
				watched[name] = status.ProcessId
				go func() { log.Println(name, "ended:", reportCrash(name, status.ProcessId)) }()
			}
		}
	}
}

func reportCrash(name string, id uint32) error {
	began, code := time.Now(), 1
	if process, err := os.FindProcess(int(id)); err == nil {
		if state, err := process.Wait(); err == nil {
			code = state.ExitCode()
		}
	}
	handle, err := windows.OpenService(manager(), windows.StringToUTF16Ptr(name), windows.SERVICE_ALL_ACCESS|setStatusAccess)
	if err != nil {
		return err
	}
	service := &mgr.Service{Name: name, Handle: handle}
	defer service.Close()
	if status, err := service.Query(); err != nil || status.State == svc.Stopped || status.ProcessId != id {
		return err
	}
	if code != crashCode && time.Since(began) < startTime {
		err = appendJSON(`C:\windows\failed-starts.log`, []string{name})
	}
	err = errors.Join(err, windows.SetServiceStatus(handle, &windows.SERVICE_STATUS{
		ServiceType: windows.SERVICE_WIN32_OWN_PROCESS, CurrentState: windows.SERVICE_STOPPED, Win32ExitCode: uint32(windows.ERROR_PROCESS_ABORTED),
	}))
	if name == "winch-agent" {
		time.Sleep(recoveryDelay)
		err = errors.Join(err, service.Start())
	}
	return err
}

// crash ends the service's process or, behind a log runner, the child that has the service's name.
func crash(name string) error {
	all, err := statuses()
	if err != nil {
		return err
	}
	for known, status := range all {
		if !strings.EqualFold(known, name) || svc.State(status.CurrentState) != svc.Running {
			continue
		}
		id, err := childOrSelf(status.ProcessId, name+".exe")
		if err != nil {
			return err
		}
		process, err := windows.OpenProcess(windows.PROCESS_TERMINATE|windows.SYNCHRONIZE, false, id)
		if err != nil {
			return err
		}
		if err := windows.TerminateProcess(process, crashCode); err != nil {
			return err
		}
		_, err = windows.WaitForSingleObject(process, windows.INFINITE)
		return err
	}
	return fmt.Errorf("no service %q is running", name)
}

func childOrSelf(parent uint32, executable string) (uint32, error) {
	snapshot, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPPROCESS, 0)
	if err != nil {
		return 0, err
	}
	entry := windows.ProcessEntry32{Size: uint32(unsafe.Sizeof(windows.ProcessEntry32{}))}
	for err = windows.Process32First(snapshot, &entry); err == nil; err = windows.Process32Next(snapshot, &entry) {
		if entry.ParentProcessID == parent && strings.EqualFold(windows.UTF16ToString(entry.ExeFile[:]), executable) {
			return entry.ProcessID, nil
		}
	}
	return parent, nil
}

func show() error {
	all, err := statuses()
	if err != nil {
		return err
	}
	shown := struct {
		Services map[string]string
		Networks []string
	}{Services: map[string]string{}}
	for name, status := range all {
		shown.Services[name] = "Stopped"
		if svc.State(status.CurrentState) == svc.Running {
			shown.Services[name] = "Running"
		}
	}
	if shown.Services["hns"] == "Running" {
		networks, err := hcsshim.HNSListNetworkRequest("GET", "", "")
		if err != nil {
			return err
		}
		for _, network := range networks {
			shown.Networks = append(shown.Networks, network.Name)
		}
		slices.Sort(shown.Networks)
	}
	return json.NewEncoder(os.Stdout).Encode(shown)
}
