//go:build windows

package winsys

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
	"golang.org/x/sys/windows/svc"
	"golang.org/x/sys/windows/svc/mgr"

	"github.com/winch-operator/winch/internal/agent"
)

// servicesKey is the service manager's database. Reading it there gives the environment too, which no call returns.
const servicesKey = `SYSTEM\CurrentControlSet\Services\`

const descriptionValue = "Description"

// withManager asks for no more access than the caller needs, which mgr.Connect and mgr.OpenService cannot.
func withManager(access uint32, use func(*mgr.Mgr) error) error {
	handle, err := windows.OpenSCManager(nil, nil, access)
	if err != nil {
		return fmt.Errorf("open the service manager: %w", err)
	}
	manager := &mgr.Mgr{Handle: handle}
	return errors.Join(use(manager), manager.Disconnect())
}

func withService(name string, access uint32, use func(*mgr.Service) error) error {
	wide, err := windows.UTF16PtrFromString(name)
	if err != nil {
		return err
	}
	manager, err := openManager()
	if err != nil {
		return err
	}
	handle, err := windows.OpenService(manager, wide, access)
	if errors.Is(err, windows.ERROR_SERVICE_DOES_NOT_EXIST) {
		return absent("service", name)
	}
	if err == nil {
		service := &mgr.Service{Name: name, Handle: handle}
		defer service.Close()
		err = use(service)
	}
	if errors.Is(err, fs.ErrNotExist) {
		// A missing executable must not pass for a missing service, so the cause is not wrapped.
		err = errors.New(err.Error())
	}
	if err != nil {
		return fmt.Errorf("service %s: %w", name, err)
	}
	return nil
}

// keptManager is a connection that stays open. Each service is queried every second, and connecting costs more than that.
var keptManager struct {
	sync.Mutex
	handle windows.Handle
}

func openManager() (_ windows.Handle, err error) {
	keptManager.Lock()
	defer keptManager.Unlock()
	if keptManager.handle == 0 {
		if keptManager.handle, err = windows.OpenSCManager(nil, nil, windows.SC_MANAGER_CONNECT); err != nil {
			return 0, fmt.Errorf("open the service manager: %w", err)
		}
	}
	return keptManager.handle, nil
}

func (system) Service(name string) (state agent.ServiceState, err error) {
	err = withService(name, windows.SERVICE_QUERY_STATUS, func(service *mgr.Service) error {
		status, err := service.Query()
		if err != nil {
			return err
		}
		state.Running = status.State == svc.Running
		state.ServiceConfig, err = readConfig(name)
		return err
	})
	return state, err
}

func (system) ServiceRuns(name string) bool {
	status, _, _ := queryService(name)
	return status.State == svc.Running
}

// queryService gives the status of a service that the host may lack.
func queryService(name string) (status svc.Status, found bool, err error) {
	err = withService(name, windows.SERVICE_QUERY_STATUS, func(service *mgr.Service) (err error) {
		status, err = service.Query()
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return status, false, nil
	}
	return status, err == nil, err
}

func readConfig(name string) (agent.ServiceConfig, error) {
	key := openMachineKey(servicesKey + name)
	defer key.close()
	line, lineErr := valueOf(key, "ImagePath", registry.Key.GetStringValue)
	command, commandErr := windows.DecomposeCommandLine(line)
	description, descriptionErr := valueOf(key, descriptionValue, registry.Key.GetStringValue)
	dependencies, dependenciesErr := valueOf(key, "DependOnService", registry.Key.GetStringsValue)
	environment, environmentErr := valueOf(key, environmentValue, registry.Key.GetStringsValue)
	start, startErr := valueOf(key, "Start", registry.Key.GetIntegerValue)
	return agent.ServiceConfig{
		Name:        name,
		Description: description,
		Command:     command,
		DependsOn:   dependencies,
		Environment: environment,
		Automatic:   start == mgr.StartAutomatic,
	}, errors.Join(lineErr, commandErr, descriptionErr, dependenciesErr, environmentErr, startErr)
}

func (system) ServicesDescribed(prefix string) (described []string, err error) {
	err = withManager(windows.SC_MANAGER_ENUMERATE_SERVICE, func(manager *mgr.Mgr) error {
		names, err := manager.ListServices()
		if err != nil {
			return fmt.Errorf("list the services: %w", err)
		}
		for _, name := range names {
			description, err := machineValue(servicesKey+name, descriptionValue, registry.Key.GetStringValue)
			switch {
			case errors.Is(err, fs.ErrPermission), errors.Is(err, registry.ErrUnexpectedType):
				// Security products hide their services even from administrators. None of those is ours.
			case err != nil:
				return err
			case strings.HasPrefix(description, prefix):
				described = append(described, name)
			}
		}
		return nil
	})
	return described, err
}

func (system) DeleteService(name string) error {
	return withService(name, windows.DELETE, func(service *mgr.Service) error {
		if err := service.Delete(); !errors.Is(err, windows.ERROR_SERVICE_MARKED_FOR_DELETE) {
			return err
		}
		return nil
	})
}
