//go:build windows

package winsys

import (
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf16"
	"unsafe"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
	"golang.org/x/sys/windows/svc/mgr"

	"github.com/winch-operator/winch/internal/agent"
)

const (
	environmentValue = "Environment"
	// failureMemory is how long, in seconds, a service must run for its next crash to count as the first.
	failureMemory = 300
)

// restarts follow a service's first, second and every later crash.
var restarts = []mgr.RecoveryAction{
	{Type: mgr.ServiceRestart, Delay: time.Second},
	{Type: mgr.ServiceRestart, Delay: 2 * time.Second},
	{Type: mgr.ServiceRestart, Delay: 4 * time.Second},
}

func (system) PutService(config agent.ServiceConfig) error {
	line, err := commandLine(config.Command)
	if err == nil {
		err = createService(config)
	}
	if err != nil {
		return fmt.Errorf("service %s: %w", config.Name, err)
	}
	return withService(config.Name, windows.SERVICE_ALL_ACCESS, func(service *mgr.Service) error {
		return errors.Join(
			define(service, config, line),
			describe(service, config.Description),
			setRecovery(service, config.Automatic),
			setEnvironment(config.Name, config.Environment))
	})
}

// commandLine refuses what the service manager would rewrite: it expands %NAME%, and there is no escape.
func commandLine(command []string) (string, error) {
	if len(command) == 0 {
		return "", errors.New("it has no command")
	}
	line := windows.ComposeCommandLine(command)
	expanded, err := registry.ExpandString(line)
	if err == nil && expanded != line {
		err = errors.New("its command names an environment variable between % signs, which Windows would expand")
	}
	return line, err
}

func createService(config agent.ServiceConfig) error {
	return withManager(windows.SC_MANAGER_CREATE_SERVICE, func(manager *mgr.Mgr) error {
		service, err := manager.CreateService(config.Name, config.Command[0],
			mgr.Config{Description: config.Description}, config.Command[1:]...)
		if errors.Is(err, windows.ERROR_SERVICE_EXISTS) {
			return nil
		}
		if err != nil {
			return err
		}
		return service.Close()
	})
}

// define does without mgr.UpdateConfig, which cannot take away a service's last dependency.
func define(service *mgr.Service, config agent.ServiceConfig, line string) error {
	start := uint32(mgr.StartManual)
	if config.Automatic {
		start = mgr.StartAutomatic
	}
	return windows.ChangeServiceConfig(service.Handle, windows.SERVICE_WIN32_OWN_PROCESS, start, mgr.ErrorNormal,
		wideList(line), nil, nil, wideList(config.DependsOn...), wideList("LocalSystem"), wideList(), nil)
}

func describe(service *mgr.Service, text string) error {
	description := windows.SERVICE_DESCRIPTION{Description: wideList(text)}
	return windows.ChangeServiceConfig2(service.Handle, windows.SERVICE_CONFIG_DESCRIPTION, (*byte)(unsafe.Pointer(&description)))
}

// wideList ends each string, and then the list, with a NUL. It is never nil, which would mean "leave as it is".
func wideList(texts ...string) *uint16 {
	return &utf16.Encode([]rune(strings.Join(texts, "\x00") + "\x00\x00"))[0]
}

func setRecovery(service *mgr.Service, restart bool) error {
	if !restart {
		return service.ResetRecoveryActions()
	}
	return service.SetRecoveryActions(restarts, failureMemory)
}

func setEnvironment(name string, environment []string) error {
	path := servicesKey + name
	if len(environment) == 0 {
		return deleteMachineValue(path, environmentValue)
	}
	// A proxy's URL may hold a password, and every user can read a service's key.
	if err := restrict(`MACHINE\`+path, windows.SE_REGISTRY_KEY, privateKey); err != nil {
		return fmt.Errorf("protect its environment: %w", err)
	}
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, path, registry.SET_VALUE)
	if err != nil {
		return err
	}
	defer key.Close()
	return key.SetStringsValue(environmentValue, environment)
}
